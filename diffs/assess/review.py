"""Add to a redacted plan what a reviewer reads first."""

from collections.abc import Sequence

from diffs.assess.ignore import IgnoreRule, mark_ignored
from diffs.model.plan import Plan


def review(plan: Plan, ignore: Sequence[IgnoreRule] = ()) -> Plan:
    return mark_ignored(plan, ignore)
