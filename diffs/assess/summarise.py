"""Add to a redacted plan what a reviewer reads first."""

from collections.abc import Sequence
from dataclasses import replace

from diffs.assess.headline import headline
from diffs.assess.ignore import IgnoreRule
from diffs.assess.repeats import find_images, find_repeats
from diffs.assess.risks import find_risks
from diffs.model.change import Change, FieldChange
from diffs.model.paths import leaves
from diffs.model.plan import Plan
from diffs.model.values import ABSENT


def summarise(plan: Plan, ignore: Sequence[IgnoreRule] = ()) -> Plan:
    plan = _mark_ignored(plan, ignore)
    return replace(
        plan,
        headline=headline(plan),
        risks=find_risks(plan),
        repeats=find_repeats(plan.changes),
        images=find_images(plan.changes),
    )


def _is_covered(change: Change, field: FieldChange, rules: Sequence[IgnoreRule]) -> bool:
    """An object's first annotation adds the whole map, so such a field counts as its leaves."""
    values = (value for value in (field.before, field.after) if value is not ABSENT)
    paths = (path for value in values for path, _ in leaves(value, field.path))
    return all(any(rule.hides(change, path) for rule in rules) for path in paths)


def _mark_ignored(plan: Plan, rules: Sequence[IgnoreRule]) -> Plan:
    """Only updates are marked, and none that belongs to a rollout."""
    if not rules:
        return plan
    rolling = {rollout.address for rollout in plan.rollouts}
    rolling |= {reason.address for rollout in plan.rollouts for reason in rollout.reasons}

    def marked(change: Change) -> Change:
        if change.action != "update" or change.address in rolling or not change.fields:
            return change
        fields = tuple(
            replace(field, ignored=_is_covered(change, field, rules)) for field in change.fields
        )
        return replace(change, fields=fields, ignored=all(field.ignored for field in fields))

    return replace(plan, changes=tuple(map(marked, plan.changes)))
