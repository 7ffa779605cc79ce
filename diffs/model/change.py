"""Describe what would happen to one object, and to each of its fields."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Final, Literal, TypeAlias, TypedDict, get_args

from diffs.model.paths import Path
from diffs.model.producers import ProducerInfo, producer_info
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

    `path` names list items by key. `before_at` and `after_at` locate the field by index in each
    side, and are None on a side that lacks the field. For a field of JSON inside a string, both
    point to the string and `embedded` is true.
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
    # A secret inside the text changed, although both sides read the same once redacted.
    hides_change: bool = False

    @property
    def is_label_or_annotation(self) -> bool:
        """Such a field means the same on every kind, so its edits are grouped across kinds."""
        return any(
            step == "metadata" and following in ("labels", "annotations")
            for step, following in pairwise(self.path)
        )


@dataclass(frozen=True, slots=True)
class Conflict:
    """A field that another field manager owns."""

    manager: str
    path: str  # In the API server's notation.


class Details(TypedDict, total=False):
    """Facts that only some changes have. docs/plan-format.md explains each key.

    The keys and values enter the effect digest, so renaming a key would end open approvals.
    """

    # A replacement, and a regenerated ConfigMap or Secret.
    previous_name: str
    previous_kept: bool
    restarts: list[str]
    # A replacement under the same name: the object is deleted and created again.
    recreated: bool
    # The address of the deleted Namespace or definition that takes a submitted object with it.
    # It is set in the finished plan, so it enters no digest.
    deleted_with: str
    # Crossplane.
    pending: str
    external_resource: Literal["destroyed", "orphaned"]
    external_name: Object
    # Terraform.
    previous_address: str
    importing: Object
    deposed: str
    action_reason: str
    module: str
    replace_order: list[str]
    replace_paths: list[str]


@dataclass(slots=True)
class Change:
    """What an apply would do to one object or Terraform resource."""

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
    # Paths by index. Redaction hides these on both sides, and adds the paths that it finds.
    sensitive: tuple[Path, ...] = ()
    unknown: tuple[Path, ...] = ()
    # Why the object is rejected, or why its result is unknown.
    error: str | None = None
    details: Details = field(default_factory=Details)
    # Whether ignore rules hide every changed field.
    ignored: bool = False
    # Set only in a plan that has several scopes. The address then starts with the scope.
    scope: str | None = None
    # The address of the Flux or Argo CD object that applies a followed object.
    applied_by: str | None = None

    @property
    def producer(self) -> ProducerInfo:
        return producer_info(self.origin.by)

    @property
    def is_only_relabelled(self) -> bool:
        """Tell whether this is an update of labels and annotations alone."""
        are_marks = (field.is_label_or_annotation for field in self.fields)
        return self.action == "update" and bool(self.fields) and all(are_marks)

    @property
    def deletes_object(self) -> bool:
        """Tell whether the stored object is deleted, for good or to be created again."""
        return self.action == "delete" or "recreated" in self.details

    @property
    def is_notable(self) -> bool:
        """Tell whether an apply does anything, counting Terraform's moves and imports."""
        return (
            self.action != "unchanged"
            or "previous_address" in self.details
            or "importing" in self.details
        )
