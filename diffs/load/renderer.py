"""Define a renderer: whatever turns a folder of files into objects, as Kustomize and Helm do."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, runtime_checkable

from diffs.load.capabilities import Capabilities
from diffs.load.references import Opened, Reference
from diffs.load.trees import Source, Tree
from diffs.model.baseline import Baseline
from diffs.model.diagnostic import Diagnostic
from diffs.model.limits import Limits
from diffs.model.provenance import Explainer
from diffs.model.resource import Resource
from diffs.model.values import Object


@dataclass(frozen=True)
class BuildRequest:
    """One folder to build, and how."""

    source: Source
    # The name of a renderer. None: the renderer whose marker file the folder has.
    renderer: str | None = None
    # What the caller adds to the folder's own files. Each renderer lists the keys that it takes.
    settings: Object = field(default_factory=dict)
    # Finds the line behind a path in `settings`.
    explain: Explainer = lambda path: ()


@dataclass
class Built:
    """The objects that one build gives."""

    resources: list[Resource] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    # Values that went into the objects, and must be hidden wherever they appear.
    secrets: set[str] = field(default_factory=set, repr=False)


class Reach(NamedTuple):
    """The files that a build may read, found without building. It errs towards too many.

    A file that is named but missing is listed too, so that adding the file reaches the build.
    """

    files: frozenset[str] = frozenset()
    # False if the result also depends on a program or a download. An approval then covers the
    # files, because the gate could not count on building the same objects.
    is_self_contained: bool = True

    @classmethod
    def of(cls, parts: Iterable["Reach"]) -> "Reach":
        listed = list(parts)
        files = frozenset(file for part in listed for file in part.files)
        return cls(files, all(part.is_self_contained for part in listed))


@runtime_checkable
class Rendering(Protocol):
    """One release, as `Resource.rendering` of its objects. Whoever copies a Resource keeps it."""

    @property
    def key(self) -> Hashable:
        """Give what the release's two versions have in common."""

    def compare(self, old: "Rendering") -> Iterable[Diagnostic]:
        """Tell the objects' explainers which values were edited, and report useless edits."""


class Builds(Protocol):
    """What a renderer or follower may ask of the builder. Each side of a plan has its own."""

    limits: Limits
    # The snapshot or cluster, and whether the plan has a base.
    stored: Baseline | None
    has_base: bool

    def capabilities(self) -> Capabilities:
        """Describe the baseline's cluster, with the CRDs among the input's plain files."""

    def build(self, request: BuildRequest) -> Built:
        """Run a renderer, within the limits on depth and objects. Threads may call this."""

    def count(self, objects: int, name: str) -> None:
        """Count objects that no renderer made against the limit on objects."""

    def reach(self, request: BuildRequest) -> Reach: ...

    def renderer_of(self, source: Source) -> str | None:
        """Name the renderer whose marker file a folder has."""

    def open(self, reference: Reference, checkout: Source | None = None) -> Opened:
        """Open a remote source, or raise UnavailableError. Threads may call this.

        If the reference is to this very repository, give the repository's top as `checkout`. Its
        history is then searched first. Call this only in a build, as it may download.
        """


class Renderer(Protocol):
    """Importing a renderer must be cheap: every plan does it."""

    name: str
    marker_files: tuple[str, ...]

    def accepts(self, tree: Tree, folder: str) -> bool:
        """Say whether a folder that has a marker file really is this renderer's."""

    def roots(self, tree: Tree, folders: Sequence[str]) -> list[str]:
        """Pick, from the folders that have a marker file, those that are meant to be built."""

    def bases(self, tree: Tree, folder: str) -> list[str]:
        """List the folders that a root uses and that can be built alone."""

    def reach(self, request: BuildRequest, builds: Builds) -> Reach: ...

    def may_also_read(self, path: str, builds: Builds) -> str | None:
        """Say how to plan a file that no build read, if a user may well pass it to the program."""

    def render(self, request: BuildRequest, builds: Builds) -> Built:
        """Raise InputError where the real program would fail."""
