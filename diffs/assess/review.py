"""Add to a redacted plan what a reviewer reads first."""

from collections.abc import Sequence
from dataclasses import replace

from diffs.assess.headline import headline
from diffs.assess.ignore import IgnoreRule, mark_ignored
from diffs.assess.repeats import find_images, find_repeats
from diffs.assess.risks import find_risks
from diffs.model.plan import Plan


def review(plan: Plan, ignore: Sequence[IgnoreRule] = ()) -> Plan:
    plan = mark_ignored(plan, ignore)
    return replace(
        plan,
        headline=headline(plan),
        risks=find_risks(plan),
        repeats=find_repeats(plan.changes),
        images=find_images(plan.changes),
    )
