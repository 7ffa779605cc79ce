"""One reconcile of one composite: what its functions see, and what they have built so far."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Final, NamedTuple, Protocol, TypeAlias

from diffs.expand.crossplane.values.budget import CompositionBudget
from diffs.expand.crossplane.values.errors import UnpredictableError
from diffs.expand.crossplane.values.traced import Traced
from diffs.model.diagnostic import Severity
from diffs.model.paths import Path
from diffs.model.provenance import Cause
from diffs.model.resource import Address
from diffs.model.values import Json, Object

ENVIRONMENT: Final = "apiextensions.crossplane.io/environment"


class ResourceSelector(NamedTuple):
    api_version: str
    kind: str
    name: str | None = None
    labels: Object | None = None
    namespace: str | None = None


class ResourceLookup(Protocol):
    """The objects that a function may ask Crossplane for."""

    @property
    def complete(self) -> bool:
        """Whether an object that is not found surely does not exist."""

    def find(self, selector: ResourceSelector) -> Sequence[Traced]: ...

    def is_deleted(self, selector: ResourceSelector) -> bool:
        """Whether the plan deletes the object that a selector names, or any of its kind."""

    def credentials(self, secret: Address) -> str:
        """An unknown value, which is another one if the Secret is edited. It is never read."""

    def connection_details(self, resource: Object) -> Json:
        """The base64 data of the Secret that a resource writes, or an unknown value."""


class RunDiagnostic(NamedTuple):
    severity: Severity
    code: str
    message: str
    where: Cause
    # The composition resource name that it is about.
    key: str | None = None


class HeldResource(NamedTuple):
    """A resource that is left out for now, rendered as far as it can be."""

    resource: Traced
    reason: str
    where: Cause


@dataclass
class PipelineRun:
    xr: Traced
    # By composition resource name, in the order of the composite's resourceRefs.
    observed: dict[str, Traced]
    lookup: ResourceLookup
    budget: CompositionBudget
    # Names whose end is made up.
    generated_names: tuple[str, ...] = ()

    composite: Traced = field(default_factory=lambda: Traced({}))
    connection_details: Object = field(default_factory=dict)
    desired: dict[str, Traced] = field(default_factory=dict)
    ready: dict[str, bool] = field(default_factory=dict)
    context: dict[str, Traced] = field(default_factory=dict)

    held: dict[str, HeldResource] = field(default_factory=dict)
    diagnostics: list[RunDiagnostic] = field(default_factory=list)
    # Reasons why the result is only a best guess.
    unknowns: list[UnpredictableError] = field(default_factory=list)
    # What was read of each composed resource, seen or not. A later run differs only if that does.
    watched: set[tuple[str, Path]] = field(default_factory=set)
    watches_everything: bool = False

    def environment(self) -> Traced:
        """The environment, which gains a type when it is first used."""
        current = self.context.get(ENVIRONMENT)
        if current is None or not isinstance(current.body, dict):
            current = self.context[ENVIRONMENT] = Traced({})
        if not current.body.get("apiVersion") and not current.body.get("kind"):
            current.body |= {"apiVersion": "internal.crossplane.io/v1alpha1", "kind": "Environment"}
        return current


StepFunction: TypeAlias = Callable[[PipelineRun], None]
