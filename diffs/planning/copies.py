"""Choose which copy to plan of an object that several owners apply."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias

from diffs.inputs.submission import Submission
from diffs.model.diagnostic import Diagnostic
from diffs.model.resource import Address, Resource
from diffs.model.values import same

_ByOwner: TypeAlias = dict[str | None, list[Resource]]


def with_edited_copies(
    desired: Submission, base: Submission, address_of: Callable[[Resource], Address]
) -> tuple[Submission, Submission, list[Diagnostic]]:
    """Put an edited copy first, so that it is planned. Keep one of the copies that no edit met."""
    sides = desired.resources, base.resources
    if not any(_owner(one) for side in sides for one in side):
        return desired, base, []
    counts = (Counter((one.kind, one.name) for one in side) for side in sides)
    repeated = {key for count in counts for key in count if count[key] > 1}
    new, old = (
        _by_address([one for one in side if (one.kind, one.name) in repeated], address_of)
        for side in sides
    )
    first: set[Resource] = set()
    dropped: set[Resource] = set()
    warnings = []
    for address in (address for address in new if len(old.get(address, ())) > 1):
        after, before = new[address], old[address]
        edited = [o for o in after if not _are_same(after[o], before.get(o, ()))]
        shown = (edited or [*after])[0]
        first.update(after[shown], before.get(shown, ()))
        if not edited:
            dropped.update(one for owner in after if owner != shown for one in after[owner])
        for left in (copies[0] for owner, copies in before.items() if owner not in after):
            if left.applier and left.applier.owner and left.applier.prunes:
                warnings.append(_may_be_deleted(left.applier.owner, address, after[shown][0]))

    def arranged(side: Submission) -> Submission:
        kept = (one for one in side.resources if one not in dropped)
        return replace(side, resources=sorted(kept, key=lambda one: one not in first))

    return (arranged(desired), arranged(base), warnings) if first else (desired, base, [])


def _owner(resource: Resource) -> str | None:
    return resource.applier.owner if resource.applier else None


def _by_address(
    resources: Sequence[Resource], address_of: Callable[[Resource], Address]
) -> dict[Address, _ByOwner]:
    found: dict[Address, _ByOwner] = defaultdict(dict)
    for one in resources:
        found[address_of(one)].setdefault(_owner(one), []).append(one)
    return found


def _are_same(*sides: Sequence[Resource]) -> bool:
    return same(*([one.body for one in side] for side in sides))


def _may_be_deleted(owner: str, address: Address, copy: Resource) -> Diagnostic:
    message = (
        f"{owner} no longer has {address}, and prunes the object if it was the last to apply it. "
        f"The object is then missing until {_owner(copy) or 'someone'} applies it again. "
        "First protect it from pruning, in a commit of its own."
    )
    where = copy.origin
    return Diagnostic("warning", "moved-object", message, str(address), where.file, where.line)
