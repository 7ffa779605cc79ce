"""Define a follower: whatever leads from an object to further builds, as Flux and Argo CD do.

A *pointer* is such an object: a Flux Kustomization, a HelmRelease, an Application. A *link* is one
build that a pointer asks for.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from diffs.load.function_code import CodeByStep
from diffs.load.renderer import Builds, Built, Reach
from diffs.load.trees import Source
from diffs.model.applier import Applier
from diffs.model.diagnostic import Diagnostic
from diffs.model.resource import Address, Resource
from diffs.model.values import Json, Object, T


@dataclass
class Link:
    """Making a link is cheap. `build` runs only if the edit reaches the link."""

    # Raises InputError if the objects cannot be known. None: there is nothing to build, and the
    # link only says which files a program that topoplan does not run may read.
    build: Callable[[], Built] | None
    # The builder fills in the owner.
    applier: Applier
    # The files of this repository that the build may read.
    reach: Reach = field(default_factory=Reach)
    # All else that decides the objects. If it and the files are the same, the objects are too.
    inputs: Json = None
    # The other objects that went into `inputs`.
    needs: Sequence[Resource] = ()
    # The cluster that gets the objects, which becomes their scope. None: the pointer's own.
    destination: str | None = None
    # Tells apart several links of one pointer. A link is compared with its namesake.
    name: str = ""
    # Whether the build gives pointers, although its files do not show any.
    gives_pointers: bool = False
    # Whether those pointers may lead to files of this repository.
    may_lead_back: bool = True
    # Fills the build's variables into a file's text, so that a search finds the real names.
    fill_in: Callable[[str], str] | None = None
    # The pointers that are applied before this one. That order decides whether an object that
    # moves between two links is deleted on the way. None: a move never deletes an object.
    waits_for: frozenset[Address] | None = None
    # The files of this repository that the build reads at a pinned revision. An edit to them is
    # deployed only once the pin moves.
    pinned_files: frozenset[str] = frozenset()
    # Whether it only looks at the files of `reach`, whose own objects are still to be planned.
    only_consults: bool = False
    # For a link that builds nothing: why it may read its files. Follows the pointer's name.
    doubt: str = ""
    # Whether to build the unedited links that may apply this link's objects too, to warn of that.
    finds_duplicates: bool = False
    # Reads the programs that the pointer itself runs, which become its `Resource.code`. It is
    # called whenever the pointer is in the plan, whether or not the edit reaches the link.
    code: Callable[[], CodeByStep] | None = None

    # Whether the build is of files that are not here, and may give pointers to files that are.
    is_elsewhere: bool = False
    # The files, by the ends of their paths, whose objects the tool has taken over from Git.
    adopted: tuple[str, ...] = ()

    def succeed(self, old: "Link | None") -> None:
        """Learn the base's version of this link, which tells an install from an upgrade.

        A link that may lead to further files, or that a search needs, is built without that.
        """


@dataclass
class Verdict:
    """What the tool does about the difference between two versions of a link."""

    # Who applied the old objects. It says what becomes of those that are gone.
    old_applier: Applier | None = None
    # Who applies the new objects, if that depends on there being old ones.
    new_applier: Applier | None = None
    # The tool applies nothing, so the old objects stay as they are.
    is_held_back: bool = False
    diagnostics: list[Diagnostic] = field(default_factory=list)
    # Single objects that the tool does not apply, each with a sentence on why.
    held: Mapping[Address, str] = field(default_factory=dict)
    # Pointers among the old objects that are deleted, but leave their own objects behind.
    orphaning: Set[Address] = frozenset()


class Followed(NamedTuple):
    """One version of a link, after it was built."""

    pointer: Resource
    link: Link
    built: Built
    # If either version failed to build, `built` is empty for both. The verdict's diagnostics
    # should then say what is known all the same.
    has_failed: bool = False


class Repository(Protocol):
    """What a follower may ask about one side of a plan, on behalf of one pointer.

    Look objects up while making a link, not in its build. If the answer changes as more is built,
    the pointer is followed again.
    """

    @property
    def builds(self) -> Builds: ...

    @property
    def top(self) -> Source:
        """Give the folder that the paths in pointers start from."""

    @property
    def other_top(self) -> Source | None:
        """Give the top on the plan's other side, so that both sides can make the same guesses."""

    @property
    def secrets(self) -> Set[str]:
        """Give the secret values that the builds so far have put into their objects."""

    def is_at(self, url: str, paths: Iterable[str], own_url: str | None = None) -> bool:
        """Say whether a URL is this repository's.

        `own_url` is the URL that the tool itself was installed from. If nothing says where this
        repository is, the answer goes by whether it has one of `paths`.
        """

    def note_undecided(self, source: str, paths: Iterable[str], has_url: bool = True) -> None:
        """Note a source that follows a branch, and was not taken for this repository.

        It may still be this one if its top folder is among `paths`, as every repository has that.
        """

    def namespace_of(self, resource: Resource) -> str: ...

    def find(self, address: Address, search: bool = True) -> Resource | None:
        """Find an object of the pointer's cluster: in the input, or else in the baseline.

        With `search`, links that may hold the object are built to look for it.
        """

    def find_all(self, group: str, kind: str, mentioning: str = "") -> list[Resource]:
        """Find every object of a kind. Links that have one with the word `mentioning` are built.

        The very same list is given until the answer changes, so do not change the list.
        """

    def stored(self, address: Address) -> Resource | None:
        """Find an object in the snapshot or cluster alone."""

    def remember(self, key: Hashable, make: Callable[[], T]) -> T:
        """Make a value once for all the pointers of this side."""


class Follower(Protocol):
    def paths(self, body: Object) -> Iterable[str]:
        """Guess, from an object as written, the paths in a repository that it leads to.

        `*` stands for what is not known yet. The guess only finds the repository's top, and
        which roots to follow first.
        """

    def follow(self, pointer: Resource, repository: Repository) -> Iterable[Link]:
        """Leave to `Link.build` whatever can fail, so that an unreached link cannot block."""

    def compare(self, old: Followed | None, new: Followed | None) -> Verdict:
        """Judge a link that the edit reaches. A side is None if it lacks the link."""


class FollowerInfo(NamedTuple):
    """What every plan must know of a follower. It is cheap to import."""

    label: str
    # The pointers, by group and kind.
    kinds: frozenset[tuple[str, str]]
    # Whether a file's text may hold a pointer into its own repository.
    may_point_here: Callable[[str], bool]
    load: Callable[[], Follower]
    # Set if a folder that the tool keeps itself in is a cluster's entry point. These paths,
    # from such a folder, mark one as well.
    entry_markers: tuple[str, ...] = ()
    is_cluster_scoped: bool = False
    # Whether the pointers in a file's text read an artifact, which CI may push from a subfolder.
    reads_an_artifact: Callable[[str], bool] = lambda text: False
    # For a pointer that leads to its own folder: who applies the pointers there, if that gives
    # them a namespace.
    own_folder_applier: Callable[[Resource], Applier | None] = lambda pointer: None
