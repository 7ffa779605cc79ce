"""What an expander may ask about a plan, and what it must provide."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Protocol, TypeAlias

from diffs.merge.helper import PatchHelperFactory
from diffs.model.baseline import Baseline, BaselineKind, Store
from diffs.model.change import Change
from diffs.model.endpoints import Endpoint
from diffs.model.errors import InputError
from diffs.model.findings import Findings
from diffs.model.resource import Address, Resource
from diffs.model.values import Object

# The smallest piece that can be planned alone. Units share no results: each may run in any
# order, in another thread, or in another process that built the same list from the same input.
Unit: TypeAlias = Callable[[], Findings]
GroupKind: TypeAlias = tuple[str, str]


class World(Protocol):
    """The stored objects before and after the submitted ones are applied."""

    @property
    def baseline_kind(self) -> BaselineKind:
        """With `base`, no derived object is stored, so an expander must derive the old ones too."""

    @property
    def submitted(self) -> Store:
        """The objects as the user wrote them, with namespaces filled in."""

    @property
    def base(self) -> Store | None:
        """The previous revision as written. It can accompany a snapshot or a cluster."""

    @property
    def deleted(self) -> Sequence[Address]:
        """What the base has and the submission lacks."""

    @property
    def before(self) -> Baseline: ...

    @property
    def after(self) -> Baseline:
        """`before` with the submission applied. A rejected object stays as it was.

        Submitted objects keep their stored status and uid, and explain fields by their file.
        """

    @property
    def compare(self) -> PatchHelperFactory:
        """Compares a derived object with its stored version, and never writes."""

    @property
    def functions(self) -> Sequence[Endpoint]:
        """The running functions that the user or the target names."""

    def change(self, address: Address) -> Change | None:
        """Returns what applying or deleting the object does, before any controller or webhook.

        A unit's Change at the same address replaces this Change in the plan.
        """

    def is_edited(self, address: Address) -> bool:
        """Tells whether the submission deletes the object, or changes it and is not rejected."""

    def prune(self, body: Object) -> Object:
        """Returns the object without the fields that its kind's schema does not declare."""

    def is_namespaced(self, group: str, kind: str) -> bool | None:
        """Returns None if neither the input nor the baseline shows the kind's scope."""


class Expander(Protocol):
    """Predicts what one family of controllers does. A module with these functions qualifies."""

    def definitions(self, submitted: Store, stored: Baseline) -> Iterable[Object]:
        """Returns the CRDs that the controllers install. A real CRD takes precedence."""

    def redefined_kinds(self, submitted: Store) -> set[GroupKind]:
        """Returns the kinds whose stored CRD the controllers would rewrite for this submission."""

    def convert(self, body: Object, api_version: str) -> Object:
        """Converts a stored object to `api_version`. Returns objects of other kinds unchanged."""

    def units(self, world: World) -> Sequence[Unit]:
        """Lists the work to do, in a fixed order. Must be quick: the units do the planning."""

    def cross_check(self, findings: Findings) -> None:
        """Reports conflicts between units, whose joined results are in `findings`.

        It may add or replace entries. It must not edit a Change, which may be joined again.
        """

    def render(self, world: World) -> Iterable[Object | InputError]:
        """Yields what the controllers would derive in one reconcile, before server defaulting.

        A part that fails yields its error, so that the other parts can still be printed.
        """


class ExpanderInfo(NamedTuple):
    """What the planner knows about an expander without importing it."""

    # Given a group and a kind in the input, tells whether the plan needs the expander.
    concerns: Callable[[str, str], bool]
    load: Callable[[], Expander]
    # Objects of these kinds can read any object, so one in the baseline loads the expander.
    reads_anything: tuple[GroupKind, ...] = ()
    # The kinds of these API groups count as cluster-scoped where no CRD says otherwise.
    cluster_scoped_groups: tuple[str, ...] = ()
    # Given all the objects of a kind that has no CRD, tells whether they look cluster-scoped.
    looks_cluster_scoped: Callable[[Sequence[Resource]], bool] = lambda _: False


def is_custom_group(group: str) -> bool:
    return "." in group and not group.endswith(".k8s.io")
