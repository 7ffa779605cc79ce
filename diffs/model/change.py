"""What would happen to one object."""

from dataclasses import dataclass, field
from typing import Final, Literal, TypeAlias, get_args

from diffs.model.paths import Path
from diffs.model.provenance import Cause, Origin
from diffs.model.values import ABSENT, Json, Object

Action: TypeAlias = Literal[
    "create", "update", "replace", "delete", "unchanged", "rejected", "read", "forget"
]
Fidelity: TypeAlias = Literal["server", "emulated", "approximate", "unknown"]
Op: TypeAlias = Literal["add", "remove", "change", "move"]
ACTIONS: Final[tuple[Action, ...]] = get_args(Action)


@dataclass(frozen=True, slots=True)
class FieldChange:
    """One changed field. For a move, `before` and `after` are positions in the list.

    `path` names list items by key. `before_at` and `after_at` find the same field by index in
    each side, and are None where it is absent. For a field of a document held in a string they
    both point to the string, and `embedded` is true.
    """

    path: Path
    op: Op
    before: Json = ABSENT
    after: Json = ABSENT
    before_at: Path | None = None
    after_at: Path | None = None
    embedded: bool = False
    because: tuple[Cause, ...] = ()
    ignored: bool = False
    # A secret within the text differs, which the redacted sides alone would not show.
    hides_change: bool = False


@dataclass(frozen=True, slots=True)
class Conflict:
    manager: str
    path: str  # In the API server's notation.


@dataclass(slots=True)
class Change:
    address: str
    api_version: str | None
    kind: str
    namespace: str | None
    name: str
    action: Action
    origin: Origin
    fidelity: Fidelity
    has_changes: bool = False
    has_spec_changes: bool = False
    has_content_changes: bool = False
    before: Object | None = None
    after: Object | None = None
    patch: Json = None
    fields: tuple[FieldChange, ...] = ()
    conflicts: tuple[Conflict, ...] = ()
    # Paths by index. Redaction hides a sensitive path on both sides, and adds those it finds.
    sensitive: tuple[Path, ...] = ()
    unknown: tuple[Path, ...] = ()
    # Why the object is rejected, or why its result is unknown.
    error: str | None = None
    # Facts that only one source has, as JSON. docs/plan-format.md lists the keys.
    details: Object = field(default_factory=dict)
    # Whether ignore rules hide every changed field.
    ignored: bool = False
    # Set only in a plan that has several scopes. The address then starts with the scope.
    scope: str | None = None
    # The address of the Flux or Argo CD object that applies a followed object.
    applied_by: str | None = None

    @property
    def is_notable(self) -> bool:
        """Terraform leaves a moved or imported resource unchanged, but still has work to do."""
        return (
            self.action != "unchanged"
            or "previous_address" in self.details
            or "importing" in self.details
        )
