"""Hold a link that a walk has found, and what became of it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from diffs.load.follower import FollowerInfo, Link
from diffs.load.renderer import Built
from diffs.model.applier import Applier
from diffs.model.errors import InputError
from diffs.model.resource import Address, Resource
from diffs.model.values import same


class Key(NamedTuple):
    """What makes two links, one on each side, the same link."""

    cluster: str | None  # Where the pointer is. None: in the scope that the walk started from.
    pointer: Address
    name: str


@dataclass(eq=False)
class Node:
    key: Key
    pointer: Resource
    follower: FollowerInfo
    link: Link
    parent: "Node | None"
    # Whether it may lead to further files. Such a link is always built, to find those files.
    is_branch: bool
    # Whether it leads to the folder that its own pointer was submitted in.
    is_own: bool
    is_started: bool = False
    built: Built = field(default_factory=Built)
    error: InputError | None = None

    @property
    def cluster(self) -> str | None:
        """Name the cluster that gets the objects."""
        return self.link.destination or self.key.cluster

    def resources(self, applier: Applier | None = None) -> list[Resource]:
        return [_applied_by(one, applier or self.link.applier) for one in self.built.resources]

    def ancestors(self) -> Iterator["Node"]:
        above = self.parent
        while above:
            yield above
            above = above.parent

    @property
    def depth(self) -> int:
        return self.parent.depth + 1 if self.parent else 1


def have_same_settings(one: Link, other: Link) -> bool:
    """Say whether two versions of a link give the same objects from the same files."""
    is_same_target = (one.destination, one.applier) == (other.destination, other.applier)
    return is_same_target and same(one.inputs, other.inputs)


def _applied_by(resource: Resource, applier: Applier) -> Resource:
    """Give an object its link's applier, but keep what its build said of this one object."""
    if own := resource.applier:
        applier = replace(
            applier,
            prunes=applier.prunes and own.prunes,
            kept_paths=own.kept_paths,
            not_applied=applier.not_applied or own.not_applied,
        )
    return replace(resource, applier=applier)
