"""List the broken references for the topology picture."""

from typing import TypedDict

from diffs.model.plan import Plan
from diffs.model.review import LEVELS
from diffs.report.overview.listing import Lister, Listing, Ref, clip, grouped


class BrokenReference(TypedDict):
    target: Ref
    lack: str
    referrers: Listing[Ref]
    because: str


def broken_references(plan: Plan, lister: Lister) -> Listing[BrokenReference]:
    worst_first = sorted(plan.consequences, key=lambda found: LEVELS.index(found.level))
    broken = [
        BrokenReference(
            target=lister.ref(target),
            lack=clip(lack, 80),
            referrers=lister.listing(
                "referrers",
                [lister.ref(a) for a in dict.fromkeys(a for c in alike for a in c.referrers)],
                4,
            ),
            because="; ".join(map(str, alike[0].because)),
        )
        for (target, lack), alike in grouped(worst_first, lambda c: (c.target, c.lack)).items()
        if target and lack
    ]
    return lister.listing("broken", broken, 4)
