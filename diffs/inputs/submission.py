"""Hold one side of a plan, once it is read and built."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from diffs.load.trees import Source
from diffs.model.diagnostic import Diagnostic
from diffs.model.resource import Resource
from diffs.model.scopes import Scope
from diffs.model.values import Json
from diffs.remote.usage import Asked
from diffs.terraform.plan_file import PlanFile


class Unfollowed(NamedTuple):
    """A pointer whose objects are not in the plan. If it is edited, its effect is unknown."""

    pointer: Resource
    # Completes "Its objects are not planned: …".
    reason: str
    needs: Sequence[Resource] = ()
    scope: str | None = None


@dataclass(frozen=True)
class Intent:
    """What an approval covers. It depends on the desired side alone, as the gate has no other."""

    objects: Sequence[Resource] = ()
    plans: Sequence[PlanFile] = ()
    files: Sequence[Source] = ()
    # The paths of the roots and manifests among those files that the user submits.
    submitted: Sequence[str] = ()
    # The symbolic links that lead to those files, each with its target.
    links: Sequence[tuple[str, str]] = ()
    # What else decides the objects of those files, such as a chart's values.
    options: Json = field(default=None, repr=False)


@dataclass
class Unread:
    """The files that differ from the base and reached no object."""

    # By name: the file on each side that has it.
    files: dict[str, list[Source]] = field(default_factory=dict)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    # The names of those that hold objects which no root includes.
    forgotten: set[str] = field(default_factory=set)
    # The other files that reached no object. They are no part of the edit.
    unchanged: set[str] = field(default_factory=set)


class Ledger(Protocol):
    """Remembers which files a build used. diffs.inputs.unread.ledger implements it."""

    def unread_since(self, base: "Ledger") -> Unread: ...


@dataclass
class Submission:
    """One side of a plan, read and built."""

    resources: list[Resource] = field(default_factory=list)
    terraform: list[PlanFile] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    # Values that went into a build, and must be hidden wherever they appear.
    secrets: set[str] = field(default_factory=set, repr=False)
    scopes: list[Scope] = field(default_factory=list)
    # The resources again, by scope. None unless there are several scopes.
    by_scope: dict[str, list[Resource]] | None = None
    # Among several scopes, the one that a snapshot or cluster is the baseline of.
    home: str | None = None
    unfollowed: list[Unfollowed] = field(default_factory=list)
    # The URLs by which Flux and Argo CD objects name this repository.
    repo_urls: list[str] = field(default_factory=list)
    # The remote sources that the builds asked for.
    remote: Asked = field(default_factory=dict, repr=False)
    ledger: Ledger | None = None
    # None: the resources are all there is to cover.
    intent: Callable[[], Intent] | None = None
