"""The ways in which a Terraformer fails. No message holds a variable's value."""

from collections.abc import Iterable
from pathlib import Path

from diffs.model.errors import TopoplanError


class TerraformerError(TopoplanError):
    pass


class RunError(TerraformerError):
    """The program failed, ran out of time or was interrupted. `log` is its scrubbed output."""

    def __init__(self, message: str, log: str = "") -> None:
        super().__init__(message)
        self.log = log


class LockedError(TerraformerError):
    """Another run holds the state."""


class StalePlanError(TerraformerError):
    """The state has changed since the plan was saved."""


class StateNotFoundError(TerraformerError):
    pass


class StateNotSavedError(TerraformerError):
    """The state is only in `recovery_file`, and the workspace stays locked."""

    def __init__(self, message: str, recovery_file: Path) -> None:
        super().__init__(message)
        self.recovery_file = recovery_file


class VariablesNotFoundError(TerraformerError):
    def __init__(self, names: Iterable[str]) -> None:
        self.names = sorted(set(names))
        super().__init__(f"could not find all requested variables: [{' '.join(self.names)}]")
