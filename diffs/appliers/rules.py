"""Name the questions that each tool answers in its own way. The defaults are kubectl's answers."""

from collections.abc import Callable
from dataclasses import replace
from typing import Final, Literal, NamedTuple, TypeAlias

from diffs.merge.helper import PatchOptions, Takeover
from diffs.merge.managers import KUBECTL
from diffs.model.applier import Applier, Tool
from diffs.model.values import Object, as_map, dig

Event: TypeAlias = Literal["install", "upgrade"]
EVERY_EVENT: Final[frozenset[Event]] = frozenset({"install", "upgrade"})
# The labels and annotations that a tool adds to every object, as (section, key).
MetadataKeys: TypeAlias = list[tuple[str, str]]


class Subject(NamedTuple):
    """One object as its tool sees it."""

    applier: Applier
    manifest: Object
    # The object in a cluster or snapshot. None if it is absent, or if only a base is known.
    stored: Object | None = None
    # Whether the baseline has the object, even if the baseline is only a base revision.
    exists: bool = False
    # Whether the release is installed or upgraded. Asked only for hooks, since it reads siblings.
    events: Callable[[], frozenset[Event]] = lambda: EVERY_EVENT


class Handling(NamedTuple):
    """How a tool departs from a plain apply. Each text is a whole sentence for the reviewer."""

    # Why the object is not applied.
    skipped: str | None = None
    # No install or upgrade ever creates the object, so a base revision does not mean it exists.
    never_created: bool = False
    is_hook: bool = False
    # Why the object is deleted and created again on every run.
    always_recreated: str | None = None
    # Why the object is deleted and created again if the server refuses the update.
    forced: str | None = None
    # The whole object is sent as an update, as by `kubectl replace`.
    is_overwritten: bool = False


PLAIN: Final = Handling()


class Rules:
    tool: Tool = "kubectl"
    name = "kubectl"
    # The usual field manager comes first.
    managers: tuple[str, ...] = (KUBECTL,)
    # An object with a label or annotation that starts with this is meant for the tool.
    marker_prefix = ""

    def handling(self, subject: Subject) -> Handling:
        return PLAIN

    def why_kept(self, subject: Subject) -> str | None:
        """Say which marker stops the deletion of an object that has left the source."""
        return None

    def why_untracked(self, subject: Subject) -> str | None:
        """Say why the tool never deletes such an object, whatever its markers."""
        return None

    def deletion_note(self, subject: Subject) -> str | None:
        return None

    def why_refused(self, subject: Subject) -> str | None:
        """Say why the tool may refuse to write a stored object that it has not applied before."""
        return None

    def patch_options(self, subject: Subject, options: PatchOptions) -> PatchOptions:
        if subject.applier.owner:
            # A controller with no rules of its own, as Crossplane's package manager, just updates.
            return replace(options, force_conflicts=True, takeover=Takeover())
        return options

    def own_metadata(self, manifest: Object, stored: Object) -> MetadataKeys:
        """List the stored labels and annotations that the tool writes again on each apply."""
        return []

    def manager_in(self, stored: Object) -> str | None:
        """Tell the tool's field manager from its labels, for an object without managedFields."""
        return None


def annotation(body: Object | None, key: str) -> str:
    return str(dig(body, "metadata", "annotations", key) or "")


def label(body: Object | None, key: str) -> str:
    return str(dig(body, "metadata", "labels", key) or "")


def listed(body: Object | None, key: str) -> set[str]:
    """Read an annotation that holds values separated by commas."""
    return {item.strip() for item in annotation(body, key).split(",")} - {""}


def absent_from(manifest: Object, keys: MetadataKeys) -> MetadataKeys:
    return [(part, key) for part, key in keys if key not in as_map(dig(manifest, "metadata", part))]
