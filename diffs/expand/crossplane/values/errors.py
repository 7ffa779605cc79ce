"""Defines the errors that stop one composite. The other composites are still planned."""

from diffs.model.diagnostic import UNKNOWN_PREFIX
from diffs.model.provenance import Cause

NOWHERE = Cause()


class CompositionError(Exception):
    """Crossplane would fail, and neither apply nor delete anything."""

    code = "composition-failed"

    def __init__(self, message: str, where: Cause = NOWHERE) -> None:
        super().__init__(message, where)
        self.message = message
        self.where = where

    def __str__(self) -> str:
        return self.message

    def within(self, label: str) -> "CompositionError":
        self.message = label + self.message
        return self


class UnpredictableError(CompositionError):
    """Crossplane may succeed, but the result depends on something that the plan cannot see."""

    def __init__(self, subject: str, message: str, where: Cause = NOWHERE) -> None:
        super().__init__(message, where)
        self.code = UNKNOWN_PREFIX + subject


class PatchError(Exception):
    """A field path, transform or merge failed. The message quotes no value."""


class NotFoundError(PatchError):
    """A patch's source is missing. This is the only failure that an Optional patch ignores."""
