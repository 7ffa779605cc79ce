"""What a plan is made from."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Final

from diffs.assess.ignore import IgnoreRule
from diffs.inputs.submission import Submission
from diffs.model.applier import TOOLS
from diffs.model.endpoints import Endpoint
from diffs.model.errors import TopoplanError

if TYPE_CHECKING:
    from diffs.assess.team_rules.definition import TeamRule
    from diffs.planning.live import Cluster

STRATEGIES: Final = ("auto", "two-way", "server-side")
APPLIERS: Final = ("auto", *TOOLS)
_NAMESPACE = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?\Z")
_LONGEST_MANAGER: Final = 128


@dataclass(frozen=True)
class PlanInputs:
    """`base` is the previous revision, `current` a snapshot. A base can accompany either other."""

    desired: Submission
    base: Submission | None = None
    current: Submission | None = None
    cluster: "Cluster | None" = None

    def __post_init__(self) -> None:
        if self.current is not None and self.cluster is not None:
            raise TopoplanError("Compare with a snapshot or with a live cluster, not with both.")


@dataclass(frozen=True)
class PlanOptions:
    """The choices that decide how the built objects are compared and judged."""

    namespace: str = "default"
    strategy: str = "auto"
    # None: the manager that applied the stored objects.
    field_manager: str | None = None
    force_conflicts: bool = False
    ignore: tuple[IgnoreRule, ...] = ()
    # Who applies the submitted objects. `auto` goes by the field manager and each object's markers.
    applier: str = "auto"
    rules: "tuple[TeamRule, ...]" = ()
    # The running Crossplane functions to call. They must never come from an upload.
    functions: tuple[Endpoint, ...] = ()

    def __post_init__(self) -> None:
        if self.strategy not in STRATEGIES:
            raise TopoplanError(f"The strategy must be one of {', '.join(STRATEGIES)}.")
        if self.applier not in APPLIERS:
            raise TopoplanError(f"The applier must be one of {', '.join(APPLIERS)}.")
        if not _NAMESPACE.match(self.namespace):
            raise TopoplanError(f"{self.namespace!r} is not a valid namespace name.")
        manager = self.field_manager or ""
        if len(manager) > _LONGEST_MANAGER or not manager.isprintable():
            raise TopoplanError("A field manager has at most 128 printable characters.")


DEFAULT_PLAN_OPTIONS: Final = PlanOptions()
