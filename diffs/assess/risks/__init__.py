"""Risks across all sources, worst first. docs/risks.md has the table of rules."""

from collections.abc import Iterator
from typing import Final

from diffs.assess.risks import access, data_loss, exposure, workloads
from diffs.assess.risks.machines import machine_risks, scaled_down
from diffs.assess.risks.rule import Rule, Sentence
from diffs.model.change import Change
from diffs.model.diagnostic import NO_EFFECT
from diffs.model.plan import Plan
from diffs.model.review import LEVELS, Risk
from diffs.model.wording import count, some_of

RULES: Final[tuple[Rule, ...]] = (
    Rule("cluster-deleted", "critical", data_loss.cluster_deleted),
    Rule("cloud-resource-destroyed", "critical", data_loss.cloud_resource_destroyed),
    Rule("external-name-changed", "critical", data_loss.external_name_changed),
    Rule("namespace-deleted", "critical", data_loss.namespace_deleted),
    Rule("definition-deleted", "critical", data_loss.definition_deleted),
    Rule("volume-deleted", "critical", data_loss.volume_deleted),
    Rule("volume-unprotected", "high", data_loss.volume_unprotected),
    Rule("machines-scaled-down", "high", scaled_down),
    Rule("scaled-to-zero", "high", workloads.scaled_to_zero),
    Rule("field-overwritten", "high", workloads.field_overwritten),
    Rule("rbac-widened", "high", access.rbac_widened),
    Rule("privileged", "high", exposure.privileged),
    Rule("exposed", "high", exposure.exposed),
    Rule("cloud-resource-orphaned", "medium", data_loss.cloud_resource_orphaned),
    Rule("deleted", "medium", data_loss.deleted, only_if_unmentioned=True),
    Rule("pods-restarted", "medium", workloads.pods_restarted),
)


def find_risks(plan: Plan) -> tuple[Risk, ...]:
    risks = [*machine_risks(plan), *_object_risks(plan), *_without_effect(plan)]
    return tuple(sorted(risks, key=lambda risk: LEVELS.index(risk.level)))


def _object_risks(plan: Plan) -> Iterator[Risk]:
    happening = [
        change
        for change in plan.changes
        if change.action not in ("unchanged", "rejected", "read") and change.kind != "output"
    ]
    mentioned: set[str] = set()
    for rule in RULES:
        alike: dict[tuple[str, Sentence], list[Change]] = {}
        for change in happening:
            if rule.only_if_unmentioned and change.address in mentioned:
                continue
            if sentence := rule.check(change):
                alike.setdefault((change.kind, sentence), []).append(change)
        for (_, sentence), changes in alike.items():
            addresses = tuple(change.address for change in changes)
            mentioned.update(addresses)
            message = f"{sentence.opening} {_subject(changes)}{sentence.ending}."
            yield Risk(rule.level, rule.name, message, addresses)


def _subject(changes: list[Change]) -> str:
    first = changes[0]
    names = [_name(change) for change in changes]
    if first.origin.by == "terraform":
        return some_of(names)
    if len(changes) == 1:
        return f"{first.kind} {names[0]}"
    return f"{count(len(changes), first.kind)} ({some_of(names, 2)})"


def _name(change: Change) -> str:
    if change.origin.by == "terraform":
        return change.address
    return f"{change.namespace}/{change.name}" if change.namespace else change.name


def _without_effect(plan: Plan) -> Iterator[Risk]:
    notes = [note for note in plan.diagnostics if note.code == NO_EFFECT]
    if notes:
        addresses = tuple(dict.fromkeys(note.address for note in notes if note.address))
        yield Risk("low", NO_EFFECT, f"{count(len(notes), 'edit')} will have no effect.", addresses)
