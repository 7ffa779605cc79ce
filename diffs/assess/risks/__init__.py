"""Define the built-in risk rules. docs/risks.md has their table."""

from collections.abc import Iterator
from typing import Final

from diffs.assess.edited_line import edited_line
from diffs.assess.risks import (
    access,
    data_loss,
    definitions,
    deployers,
    exposure,
    load_balancers,
    protections,
    workloads,
)
from diffs.assess.risks.consequences import ConsequenceRisks
from diffs.assess.risks.machines import MachineRisks, scaled_down
from diffs.assess.risks.rule import ChangeRule, Rule, Sentence, located, moved_with_their_root
from diffs.model.change import Change
from diffs.model.diagnostic import NO_EFFECT
from diffs.model.plan import Plan
from diffs.model.review import Level, Risk
from diffs.model.scopes import without_scope
from diffs.model.wording import count, some_of

RULES: Final[tuple[ChangeRule, ...]] = (
    ChangeRule("cluster-deleted", "critical", data_loss.cluster_deleted),
    ChangeRule("cloud-resource-destroyed", "critical", data_loss.cloud_resource_destroyed),
    ChangeRule("external-name-changed", "critical", data_loss.external_name_changed),
    ChangeRule("namespace-deleted", "critical", data_loss.namespace_deleted),
    ChangeRule("definition-deleted", "critical", data_loss.definition_deleted),
    ChangeRule("volume-deleted", "critical", data_loss.volume_deleted),
    ChangeRule("volume-deleted", "critical", data_loss.claims_scaled_away),
    ChangeRule("definition-narrowed", "high", definitions.version_removed),
    ChangeRule("definition-narrowed", "high", definitions.field_removed),
    ChangeRule(
        "deployed-objects-deleted",
        "high",
        deployers.deployment_deleted,
        only_if_not_followed=True,
        only_if_not_moved=True,
    ),
    ChangeRule(
        "release-reinstalled", "high", deployers.release_reinstalled, only_if_not_followed=True
    ),
    ChangeRule(
        "protection-removed", "high", protections.protection_removed, only_if_not_moved=True
    ),
    ChangeRule("volume-unprotected", "high", data_loss.volume_unprotected),
    ChangeRule("recreated", "high", data_loss.recreated, only_if_unmentioned=True),
    ChangeRule("machines-scaled-down", "high", scaled_down),
    ChangeRule("scaled-to-zero", "high", workloads.scaled_to_zero),
    ChangeRule("field-overwritten", "high", workloads.field_overwritten),
    ChangeRule("rbac-widened", "high", access.rbac_widened),
    ChangeRule("privileged", "high", exposure.privileged),
    ChangeRule("exposed", "high", exposure.exposed),
    ChangeRule("exposed", "high", load_balancers.made_public),
    ChangeRule("load-balancer-released", "high", load_balancers.released, only_if_not_moved=True),
    ChangeRule("package-changed", "medium", definitions.package_changed),
    ChangeRule("cloud-resource-orphaned", "medium", data_loss.cloud_resource_orphaned),
    ChangeRule("deleted", "medium", data_loss.deleted, only_if_unmentioned=True),
    ChangeRule("pods-restarted", "medium", workloads.pods_restarted),
)

# Every name that a risk can have, for a team's rules to be checked against.
RULE_NAMES: Final = sorted(
    {NO_EFFECT, *(rule.name for rule in RULES)}
    | {"machines-removed", "machines-replaced", "machines-may-be-replaced"}
    | {"package-deleted", "reference-broken", "volumes-left-behind", "replicas-dropped"}
    | {"service-without-pods", "service-port-missing", "service-ahead-of-pods"}
    | {"eviction-blocked", "cluster-infrastructure-changed"}
)

# One sentence becomes at most this many risks, each for another set of scopes.
_MOST_SPLITS: Final = 3


class ChangeRisks:
    """Runs `RULES` on each change. Objects of one kind that share a sentence share a risk."""

    def check(self, plan: Plan) -> Iterator[Risk]:
        happening = [
            change
            for change in plan.changes
            if change.action not in ("unchanged", "rejected", "read") and change.kind != "output"
        ]
        moved = moved_with_their_root(plan)
        followed = {change.applied_by for change in happening}
        deleted = {change.address for change in happening if change.action == "delete"}
        mentioned = deleted.intersection(found.addresses[0] for found in plan.consequences)
        # For each object that is deleted, the level of the first rule to report it, the worst.
        losses: dict[str, Level] = {}
        for rule in _with_cascades(happening, losses):
            alike: dict[tuple[str, Sentence], list[Change]] = {}
            for change in happening:
                if (
                    (rule.only_if_unmentioned and change.address in mentioned)
                    or (rule.only_if_not_followed and change.address in followed)
                    or (rule.only_if_not_moved and change.address in moved)
                ):
                    continue
                if sentence := rule.check(change):
                    alike.setdefault((change.kind, sentence), []).append(change)
            for (_, sentence), sharing in alike.items():
                mentioned.update(change.address for change in sharing)
                for change in sharing:
                    if change.deletes_object:
                        losses.setdefault(change.address, rule.level)
                for subject, changes in _subjects(sharing):
                    message = f"{sentence.opening} {subject}{sentence.ending}."
                    message = located(message, (change.scope for change in changes))
                    cited = () if sentence.cites is None else changes
                    lines = dict.fromkeys(n for c in cited for n in edited_line(c, sentence.cites))
                    addresses = tuple(change.address for change in changes)
                    yield Risk(rule.level, rule.name, message, addresses, tuple(lines))


def _with_cascades(changes: list[Change], losses: dict[str, Level]) -> Iterator[ChangeRule]:
    """Yield `RULES`, and rate deleted Applications once the rules above have filled `losses`."""
    for rule in RULES:
        if rule.check is data_loss.deleted:
            yield from deployers.cascade_rules(changes, losses)
        yield rule


class EditsWithoutEffect:
    def check(self, plan: Plan) -> Iterator[Risk]:
        if notes := [note for note in plan.diagnostics if note.code == NO_EFFECT]:
            addresses = tuple(dict.fromkeys(note.address for note in notes if note.address))
            message = f"{count(len(notes), 'edit')} will have no effect."
            yield Risk("low", NO_EFFECT, located(message, map(plan.scope_of, addresses)), addresses)


BUILT_IN: Final[tuple[Rule, ...]] = (
    MachineRisks(),
    ConsequenceRisks(),
    ChangeRisks(),
    EditsWithoutEffect(),
)


def _subjects(changes: list[Change]) -> Iterator[tuple[str, list[Change]]]:
    """Name the objects, split so that a sentence never puts an object in the wrong scope."""
    copies: dict[str, list[Change]] = {}
    for change in changes:
        copies.setdefault(without_scope(change.scope, change.address), []).append(change)
    by_scopes: dict[tuple[str | None, ...], list[list[Change]]] = {}
    for same_object in copies.values():
        by_scopes.setdefault(tuple(c.scope for c in same_object), []).append(same_object)
    if len(by_scopes) > _MOST_SPLITS:
        yield _subject(changes[0], [f"{_name(c)} in {c.scope}" for c in changes]), changes
        return
    for scopes, objects in by_scopes.items():
        names = [_name(same_object[0]) for same_object in objects]
        subject = _subject(changes[0], names, " each" if len(scopes) > 1 else "")
        yield subject, [change for same_object in objects for change in same_object]


def _subject(example: Change, names: list[str], each: str = "") -> str:
    if not example.producer.is_kubernetes:
        return some_of(names)
    if len(names) == 1:
        return f"{example.kind} {names[0]}"
    return f"{count(len(names), example.kind)}{each} ({some_of(names, 2)})"


def _name(change: Change) -> str:
    if not change.producer.is_kubernetes:
        return without_scope(change.scope, change.address)
    return f"{change.namespace}/{change.name}" if change.namespace else change.name
