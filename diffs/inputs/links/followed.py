"""Hold what following a scope's Flux and Argo CD objects gave."""

from dataclasses import dataclass, field

from diffs.inputs.links.nodes import Key, Node
from diffs.inputs.submission import Unfollowed
from diffs.model.diagnostic import Diagnostic
from diffs.model.resource import Resource


@dataclass
class FollowedObjects:
    """The followed objects of each side, with the node that gave them."""

    new: list[tuple[Node, Resource]] = field(default_factory=list)
    old: list[tuple[Node, Resource]] = field(default_factory=list)
    # Each with the cluster of the pointer that it is about.
    diagnostics: list[tuple[str | None, Diagnostic]] = field(default_factory=list)
    unfollowed: list[Unfollowed] = field(default_factory=list)
    secrets: set[str] = field(default_factory=set)
    # The links that the edit reaches, and those among them that failed.
    reached: set[Key] = field(default_factory=set)
    failed: set[Key] = field(default_factory=set)
