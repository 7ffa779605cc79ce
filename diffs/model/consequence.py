"""Describe harm that a diff does not show, because it falls on another object or comes later."""

from dataclasses import dataclass

from diffs.model.provenance import Cause
from diffs.model.review import Level


@dataclass(frozen=True, slots=True)
class Consequence:
    """A finding in one scope. It needs unchanged objects, so it is made before the plan is.

    Consequences with the same message become one risk. `addresses` starts with the edited object.
    """

    level: Level
    rule: str
    message: str
    addresses: tuple[str, ...]
    because: tuple[Cause, ...] = ()
    # For a broken reference: who refers, to which object, and a few words on what is lacking.
    referrers: tuple[str, ...] = ()
    target: str | None = None
    lack: str | None = None
