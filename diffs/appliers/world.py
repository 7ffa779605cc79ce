"""Name what the appliers' rules need to know about a plan."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from diffs.appliers.choice import Appliers
from diffs.merge.fields.shape import Shape
from diffs.merge.helper import PatchHelperFactory, PatchOptions
from diffs.model.baseline import Baseline, BaselineKind, Store
from diffs.model.change import Change
from diffs.model.findings import Findings
from diffs.model.outcome import Outcome
from diffs.model.resource import Address, Resource
from diffs.model.values import Object


class ApplierWorld(Protocol):
    """diffs.planning.world.PlanWorld provides this."""

    appliers: Appliers
    submitted: Store
    base: Store | None
    baseline_kind: BaselineKind
    before: Baseline
    helpers: PatchHelperFactory

    def change(self, address: Address) -> Change | None: ...

    def stored_body(self, resource: Resource) -> Object | None:
        """Find the object in the baseline, in the resource's API version where that is possible."""

    def shape_of(self, resource: Resource) -> Shape: ...

    def patch_options(self, resource: Resource) -> PatchOptions:
        """Give the user's options, before the tool amends them."""

    def with_autoscaler(
        self, resource: Resource, stored: Object | None, apply: Callable[[Object | None], Outcome]
    ) -> Outcome:
        """Run `apply` on the stored object, allowing for an autoscaler that sets its replicas."""


class Request(NamedTuple):
    """The write that leads to a planned change."""

    body: Object
    options: PatchOptions
    # Whether the body has a value that is encrypted or known only after apply.
    is_incomplete: bool = False


class Verdict(NamedTuple):
    findings: Findings
    request: Request | None = None
