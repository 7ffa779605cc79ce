"""The PatchHelper contract, shared by the two-way, emulated and server-side implementations."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Final, NamedTuple, Protocol

from diffs.model.outcome import Outcome
from diffs.model.paths import Path
from diffs.model.values import Object

DEFAULT_FIELD_MANAGER: Final = "topoplan"


class Takeover(NamedTuple):
    """The fields that a tool treats as its own, and so removes if the manifest lacks them.

    They always include what its own field manager wrote without server-side apply.
    """

    # The fields of each manager whose name starts with one of these.
    managers: tuple[str, ...] = ()
    # The fields of the previous manifest, whoever owns them now: a three-way merge.
    client_side: bool = False
    # Every field, as in `kubectl replace`.
    everything: bool = False


@dataclass(frozen=True, slots=True)
class PatchOptions:
    """Paths hold field names only. `allowed_paths=None` allows all but what the server owns."""

    allowed_paths: tuple[Path, ...] | None = None
    ignored_paths: tuple[Path, ...] = ()
    field_manager: str = DEFAULT_FIELD_MANAGER
    # Whether `patch()` takes fields from other managers. The outcome is always the forced one.
    force_conflicts: bool = False
    # Send the topology dry-run annotation. Only for objects that a controller would derive.
    topology_dry_run: bool = False
    # The manifest as it was last applied, for an original that does not record its owners.
    previous: Object | None = None
    # None: as kubectl, which takes over only from the manager that applied client-side.
    takeover: Takeover | None = None
    # Fields that hold a guess for an unknown value. They are not validated or sent to a server.
    guessed_paths: tuple[Path, ...] = ()


DEFAULT_OPTIONS: Final = PatchOptions()


class Writer(Protocol):
    """Stores objects in a cluster and returns them as stored.

    A write fails unless the object is still `original` (by resourceVersion), or still absent.
    """

    def create(self, body: Object, field_manager: str) -> Object: ...

    def create_client_side(self, body: Object, field_manager: str) -> Object: ...

    def merge_patch(self, original: Object, patch: Object, field_manager: str) -> Object: ...

    def apply(
        self, original: Object | None, body: Object, field_manager: str, force: bool
    ) -> Object: ...


class PatchHelper(ABC):
    """The comparison of one stored object with the one that would be applied over it."""

    outcome: Outcome

    def has_changes(self) -> bool:
        return self.outcome.flags()[0]

    def has_spec_changes(self) -> bool:
        return self.outcome.flags()[1]

    def has_content_changes(self) -> bool:
        """Tell whether anything outside metadata changes: spec, ConfigMap data, RBAC rules."""
        return self.outcome.flags()[2]

    @abstractmethod
    def patch(self) -> Object:
        """Make the change and return the object as it is then stored, owners included.

        It is written through the factory's Writer. A factory without one works in memory.
        """


class PatchHelperFactory(Protocol):
    """Makes PatchHelpers. It changes neither argument, and may be called from several threads."""

    def __call__(
        self, original: Object | None, modified: Object, options: PatchOptions = DEFAULT_OPTIONS
    ) -> PatchHelper: ...

    def adopt(self, body: Object, options: PatchOptions = DEFAULT_OPTIONS) -> Object:
        """Return the object as an earlier apply would have stored it, without validation."""
