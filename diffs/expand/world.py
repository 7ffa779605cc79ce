"""What an expander may ask about a plan, and what it must provide."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol, TypeAlias

from diffs.merge.helper import PatchHelperFactory
from diffs.model.baseline import Baseline, BaselineKind, Store
from diffs.model.change import Change
from diffs.model.errors import InputError
from diffs.model.findings import Findings
from diffs.model.resource import Address
from diffs.model.values import Object

# The smallest piece that can be planned alone. Units share no results: each may run in any
# order, in another thread, or in another process that built the same list from the same input.
Unit: TypeAlias = Callable[[], Findings]


class World(Protocol):
    """The stored objects before and after the submitted ones are applied."""

    @property
    def baseline_kind(self) -> BaselineKind:
        """With `base`, no derived object is stored: work them out from `before` first."""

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
        """Compares a derived object with its stored self. It cannot write."""

    def change(self, address: Address) -> Change | None:
        """What applying or deleting a submitted object does, before any controller or webhook.

        A unit that returns a Change with the same address replaces this one in the plan.
        """

    def is_namespaced(self, group: str, kind: str) -> bool | None:
        """None when nothing at hand tells."""


class Expander(Protocol):
    """One kind of topology. A module with these functions is an Expander."""

    def definitions(self, submitted: Store, stored: Baseline) -> Iterable[Object]:
        """CRDs that this topology implies. They apply only where no real CRD is at hand."""

    def units(self, world: World) -> Sequence[Unit]:
        """The work to do, in a fixed order. This is quick: the units do the planning."""

    def render(self, world: World) -> Iterable[Object | InputError]:
        """What the controllers would derive in one reconcile, before server defaulting.

        A part that fails alone yields its error, so that the rest can still be printed.
        """
