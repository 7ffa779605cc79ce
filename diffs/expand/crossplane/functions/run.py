"""Holds the state of one pipeline run: what the functions see, and what they have built."""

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
    """Finds the objects that a function may ask Crossplane for."""

    # The texts that must be hidden wherever they occur in the plan.
    secrets: set[str]

    @property
    def complete(self) -> bool:
        """True if an object that is not found certainly does not exist."""

    def find(self, selector: ResourceSelector) -> Sequence[Traced]: ...

    def is_deleted(self, selector: ResourceSelector) -> bool:
        """Tells whether the plan deletes the named object or, without a name, any of its kind."""

    def credentials(self, secret: Address) -> str:
        """Returns an unknown value that differs if the Secret is edited. Never reads the Secret."""

    def connection_details(self, resource: Object) -> Json:
        """Returns the base64 data of a resource's connection Secret, or an unknown value."""


class RunDiagnostic(NamedTuple):
    """Holds a diagnostic whose address is not known yet. `message` is a lower-case clause."""

    severity: Severity
    code: str
    message: str
    where: Cause
    # The composition resource name that the diagnostic is about. None means the composite.
    key: str | None = None
    # For a value that has no effect: that value as JSON, to tell whether it was edited.
    ignored_value: bytes = b""


class HeldResource(NamedTuple):
    """Holds a resource that Crossplane skips in this reconcile, rendered as far as possible."""

    resource: Traced
    reason: str
    where: Cause


class HiddenLogic(NamedTuple):
    """Holds what a step may do to an unknown value without it showing, as in `status.id or "x"`."""

    where: Cause
    # Gives that code and the inputs that it reads, to compare with the base's. None: there is none.
    content: Callable[[], Json]


@dataclass
class PipelineRun:
    xr: Traced
    # By composition resource name, in the order of the composite's resourceRefs.
    observed: dict[str, Traced]
    lookup: ResourceLookup
    budget: CompositionBudget
    # Names whose suffix Crossplane has yet to generate.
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
    # By the name of the step.
    hidden_logic: dict[str, HiddenLogic] = field(default_factory=dict)
    # The fields that were read from each composed resource, whether or not it exists. Another run
    # gives a different result only if one of these fields changes.
    watched: set[tuple[str, Path]] = field(default_factory=set)
    watches_everything: bool = False

    def environment(self) -> Traced:
        """Returns the environment, and gives it an apiVersion and kind on first use."""
        current = self.context.get(ENVIRONMENT)
        if current is None or not isinstance(current.body, dict):
            current = self.context[ENVIRONMENT] = Traced({})
        if not current.body.get("apiVersion") and not current.body.get("kind"):
            current.body |= {"apiVersion": "internal.crossplane.io/v1alpha1", "kind": "Environment"}
        return current


StepFunction: TypeAlias = Callable[[PipelineRun], None]
