"""Summarise what a plan does to Clusters and composites: a table, stages and the topology."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Final, TypedDict

from diffs.model.change import Action, Change
from diffs.model.fleet import Fate, Owner, Reason, Rollout, Verdict
from diffs.model.plan import Plan
from diffs.model.producers import is_template_line, producer_info
from diffs.model.provenance import Cause
from diffs.report.grouping import WORST_FIRST
from diffs.report.overview.listing import Lister, Listing, Ref, clip, grouped

_WORST_FIRST: Final[tuple[Verdict, ...]] = (
    "error", "unknown", "deleted", "changed", "created", "paused", "pinned", "unaffected",
)  # fmt: skip
_LOST: Final[tuple[Fate, ...]] = ("replaced", "removed", "provider-dependent")
# Up to this many owners of one definition are drawn one by one.
_MAX_UNFOLDED: Final = 3
_MAX_CAUSES: Final = 3


class Why(TypedDict):
    message: str
    field: str | None
    because: list[str]
    ref: Ref | None
    groups: int  # How many machine groups have this reason.


class Group(TypedDict):
    name: str
    machines: int | None
    fate: Fate
    note: str | None


class OwnerRow(TypedDict):
    ref: Ref
    verdict: Verdict
    note: str | None
    actions: list[tuple[Action, int]]
    because: list[str]
    groups: Listing[Group]
    reasons: Listing[Why]


class Stage(TypedDict):
    number: int
    control_planes: int
    worker_groups: int
    clusters: int
    machines: int
    uncounted: int  # Groups whose size is not known.
    uncertain: int  # Groups where the provider decides.
    reasons: Listing[Why]


class Leaf(TypedDict):
    """Objects of one kind with one action. `ref` is the first."""

    ref: Ref
    count: int


class Branch(TypedDict):
    """Owners whose objects have the same kinds and actions."""

    verdict: Verdict
    owners: Listing[Ref]
    leaves: Listing[Leaf]
    unchanged: int


class Tree(TypedDict):
    definition: Ref | None
    branches: Listing[Branch]


class Fleet(TypedDict):
    verdicts: list[tuple[Verdict, int]]
    owners: Listing[OwnerRow]


def fleet(plan: Plan, noun: str, lister: Lister) -> Fleet:
    """Tabulate the owners that their producer calls `noun`."""
    owners = _worst_first(
        [o for o in plan.owners if producer_info(o.by).owner_noun == noun], lister
    )
    rollouts = grouped(plan.rollouts, plan.cluster_key)
    rows = [
        _row(owner, rollouts.get(plan.cluster_key(owner), ()) if owner.groups else (), lister)
        for owner in owners
    ]
    verdicts = Counter(owner.verdict for owner in owners)
    first = min(max(len(owners) - verdicts["unaffected"], 3), 7)
    return Fleet(verdicts=list(verdicts.items()), owners=lister.listing("owners", rows, first))


def stages(plan: Plan, lister: Lister) -> Listing[Stage]:
    by_stage = grouped(plan.rollouts, lambda rollout: rollout.stage)
    found = [
        Stage(
            number=number,
            control_planes=sum(map(_is_control_plane, rollouts)),
            worker_groups=sum(not _is_control_plane(rollout) for rollout in rollouts),
            clusters=len(set(map(plan.cluster_key, rollouts))),
            machines=sum(rollout.machines or 0 for rollout in rollouts),
            uncounted=sum(rollout.machines is None for rollout in rollouts),
            uncertain=sum(rollout.certainty != "certain" for rollout in rollouts),
            reasons=_reasons(rollouts, lister, 2),
        )
        for number, rollouts in sorted(by_stage.items())
    ]
    return lister.listing("stages", found, 6)


def topology(plan: Plan, lister: Lister) -> Listing[Tree]:
    by_definition = grouped(_worst_first(plan.owners, lister), lambda owner: owner.definition)
    trees = [
        Tree(
            definition=lister.ref(definition) if definition else None,
            branches=lister.listing("branches", _branches(owners, lister), 4),
        )
        for definition, owners in by_definition.items()
    ]
    return lister.listing("trees", trees, 2)


def _worst_first(owners: Sequence[Owner], lister: Lister) -> list[Owner]:
    """Sort owners that lose an object first, then the odd ones out, then by machines lost."""
    shapes = {owner.address: _shape(owner, lister) for owner in owners}
    sharing = Counter(shapes.values())

    def order(owner: Owner) -> tuple[int, bool, int, int]:
        shape = shapes[owner.address]
        deletes = any(action == "delete" for _, action in shape)
        lost = sum(group.machines or 1 for group in owner.groups if group.fate in _LOST)
        return _WORST_FIRST.index(owner.verdict), not deletes, sharing[shape], -lost

    return sorted(owners, key=order)


def _shape(owner: Owner, lister: Lister) -> frozenset[tuple[str, Action]]:
    """List each kind of the owner's objects with what happens to that kind."""
    changes = _changes_of(owner, lister)
    return frozenset((c.kind, c.action) for c in changes if c.action != "unchanged")


def _is_control_plane(rollout: Rollout) -> bool:
    return rollout.kind.endswith("ControlPlane")


def _row(owner: Owner, rollouts: Sequence[Rollout], lister: Lister) -> OwnerRow:
    groups = [
        Group(
            name=g.topology_name
            or ("control plane" if g.kind.endswith("ControlPlane") else g.kind),
            machines=g.machines,
            fate=g.fate,
            note=g.note if g.note != owner.note else None,
        )
        for g in owner.groups
    ]
    changed = [change for change in _changes_of(owner, lister) if change.action != "unchanged"]
    actions = Counter(change.action for change in changed)
    worst_first = sorted(changed, key=lambda change: WORST_FIRST.index(change.action))
    causes = dict.fromkeys(cause for change in worst_first for cause in _causes(change))
    return OwnerRow(
        ref=lister.ref(owner.address),
        verdict=owner.verdict,
        note=owner.note and clip(owner.note),
        actions=[(action, actions[action]) for action in WORST_FIRST if actions[action]],
        because=[] if rollouts else [str(cause) for cause in islice(causes, _MAX_CAUSES)],
        groups=lister.listing("groups", groups, 6),
        reasons=_reasons(rollouts, lister, 2),
    )


def _causes(change: Change) -> Iterable[Cause]:
    """A deleted object has no changed fields, so cite where the old version defined it."""
    origin = change.origin
    if change.action == "delete" and is_template_line(origin):
        return [
            Cause(
                origin.file,
                origin.line,
                source=f"deleted {change.kind} {origin.role}",
                old_version=True,
            )
        ]
    return (cause for field in change.fields for cause in field.because)


def _reasons(rollouts: Sequence[Rollout], lister: Lister, first: int) -> Listing[Why]:
    reasons: Iterable[Reason] = (reason for rollout in rollouts for reason in rollout.reasons)
    found = [
        Why(
            message=clip(message),
            field=field,
            because=[str(cause) for cause in because],
            ref=lister.ref(alike[0].address) if alike[0].address else None,
            groups=len(alike),
        )
        for (message, field, because), alike in grouped(
            reasons, lambda reason: (reason.message, reason.field, reason.because)
        ).items()
    ]
    return lister.listing("reasons", sorted(found, key=lambda why: -why["groups"]), first)


def _changes_of(owner: Owner, lister: Lister) -> list[Change]:
    return [lister.changes[address] for address in owner.changes if address in lister.changes]


def _branches(owners: Sequence[Owner], lister: Lister) -> list[Branch]:
    if len(owners) <= _MAX_UNFOLDED:
        return [_branch([owner], lister) for owner in owners]
    folded = grouped(owners, lambda owner: (owner.verdict, _shape(owner, lister)))
    return [_branch(alike, lister) for alike in folded.values()]


def _branch(owners: Sequence[Owner], lister: Lister) -> Branch:
    changes = [change for owner in owners for change in _changes_of(owner, lister)]
    changed = [change for change in changes if change.action != "unchanged"]
    alike = grouped(changed, lambda c: c.address if len(owners) == 1 else (c.kind, c.action))
    leaves = [Leaf(ref=lister.ref(same[0].address), count=len(same)) for same in alike.values()]
    leaves.sort(key=lambda leaf: leaf["ref"]["action"] not in ("rejected", "delete"))
    return Branch(
        verdict=owners[0].verdict,
        owners=lister.listing("members", [lister.ref(owner.address) for owner in owners], 4),
        leaves=lister.listing("leaves", leaves, 7),
        unchanged=len(changes) - len(changed),
    )
