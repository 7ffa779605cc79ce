"""Add the headline, risks, repeated edits and images to a redacted plan."""

from collections.abc import Sequence
from dataclasses import replace

from diffs.assess.headline import headline
from diffs.assess.ignore import IgnoreRule
from diffs.assess.no_schema import merge_no_schema_notes
from diffs.assess.repeats import find_images, find_repeats
from diffs.assess.risks import BUILT_IN
from diffs.assess.risks.rule import Rule
from diffs.model.change import Change, FieldChange
from diffs.model.diagnostic import Diagnostic
from diffs.model.invisible import spell_out
from diffs.model.paths import leaves
from diffs.model.plan import Plan
from diffs.model.review import LEVELS, Risk
from diffs.model.values import ABSENT


def summarise(
    plan: Plan, ignore: Sequence[IgnoreRule] = (), rules: Sequence[Rule] = BUILT_IN
) -> Plan:
    """Run the rules, and fill in the headline, the repeated edits and the images.

    A summarised plan can be summarised again: a rule's diagnostic is not added twice.
    """
    plan = _mark_ignored(plan, ignore)
    found = [finding for rule in rules for finding in rule.check(plan)]
    risks = [replace(f, message=spell_out(f.message)) for f in found if isinstance(f, Risk)]
    added = [finding for finding in found if isinstance(finding, Diagnostic)]
    diagnostics = tuple(dict.fromkeys((*plan.diagnostics, *added))) if added else plan.diagnostics
    plan = replace(plan, diagnostics=merge_no_schema_notes(diagnostics))
    return replace(
        plan,
        headline=spell_out(headline(plan)),
        risks=tuple(sorted(risks, key=lambda risk: LEVELS.index(risk.level))),
        repeats=find_repeats(plan.changes),
        images=find_images(plan.changes),
    )


def _is_covered(change: Change, field: FieldChange, rules: Sequence[IgnoreRule]) -> bool:
    """Check each leaf of the field: an object's first annotation, say, adds the whole map."""
    values = (value for value in (field.before, field.after) if value is not ABSENT)
    paths = (path for value in values for path, _ in leaves(value, field.path))
    return all(any(rule.hides(change, path) for rule in rules) for path in paths)


def _mark_ignored(plan: Plan, rules: Sequence[IgnoreRule]) -> Plan:
    """Mark the fields that the rules cover, in updates that replace no machines."""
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
