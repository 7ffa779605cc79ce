"""Run a team's rules over a summarised plan. A rule that cannot be evaluated blocks the plan."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Final, TypeVar

from diffs.assess.headline import headline
from diffs.assess.team_rules import expressions
from diffs.assess.team_rules.definition import TeamRule, parse_team_rules
from diffs.assess.team_rules.expressions import Answer, Fault, Variable
from diffs.assess.team_rules.slips import find_slip
from diffs.assess.team_rules.variables import Variables
from diffs.merge.openapi import sandbox
from diffs.merge.openapi.sandbox import NotEvaluatedError
from diffs.model.diagnostic import Diagnostic, Severity
from diffs.model.invisible import spell_out
from diffs.model.plan import Plan
from diffs.model.review import LEVELS, RuleOutcome, RuleResult
from diffs.model.wording import count

T = TypeVar("T")

# The CPU time for all the rules on one plan. The sandbox gives each call one second.
SECONDS: Final = 60.0
_CHANGES_PER_CALL: Final = 50
_READS_BODIES = re.compile(r"before|after")
_READS_VALUES = re.compile(r"before|after|labels|annotations")
_DIAGNOSTICS: Final[dict[RuleOutcome, tuple[Severity, str]]] = {
    "deny": ("error", "rule-denied"),
    "failed": ("error", "rule-failed"),
    "undecided": ("error", "unknown-rule"),
    "warn": ("warning", "rule-warning"),
    "require": ("warning", "rule-approval"),
    "waive": ("note", "rule-waiver"),
}


def read_rules(text: str, file: str = "rules") -> tuple[TeamRule, ...]:
    """Parse and validate rules for a plan. Without CEL, the plan is still made, and is blocked."""
    rules = parse_team_rules(text, file)
    with suppress(NotEvaluatedError):
        validate(rules)
    return rules


def validate(rules: Sequence[TeamRule]) -> None:
    """Raise InputError for a faulty expression, and NotEvaluatedError if CEL cannot run here."""
    for rule in rules:
        if isinstance(found := _variable_of(rule, _Budget(SECONDS)), Fault):
            raise rule.error(found.cause)


def with_rules(plan: Plan, rules: Sequence[TeamRule]) -> Plan:
    """Add what the rules say to the plan, as results and as diagnostics."""
    results = results_of(plan, rules)
    origins = {change.address: change.origin for change in plan.changes}
    added = []
    for result in results:
        severity, code = _DIAGNOSTICS[result.outcome]
        for address in result.addresses if result.outcome != "waive" else ():
            origin = origins[address]
            added.append(
                Diagnostic(severity, code, result.message, address, origin.file, origin.line)
            )
        if result.outcome == "waive" or not result.addresses:
            added.append(Diagnostic(severity, code, result.message))
    plan = replace(plan, rules=results, diagnostics=(*plan.diagnostics, *added))
    return replace(plan, headline=spell_out(headline(plan)))


def results_of(
    plan: Plan, rules: Sequence[TeamRule], seconds: float = SECONDS
) -> tuple[RuleResult, ...]:
    """Evaluate the rules. What other rules said of a stored plan has no bearing on the results."""
    codes = {code for _, code in _DIAGNOSTICS.values()}
    plan = replace(plan, diagnostics=tuple(d for d in plan.diagnostics if d.code not in codes))
    variables, budget = Variables(plan), _Budget(seconds)
    results: list[RuleResult] = []
    waivers: dict[TeamRule, dict[str | None, Answer]] = {}
    for rule in rules:
        found = _answers(rule, variables, budget)
        if faults := [(at, answer) for at, answer in found.items() if isinstance(answer, Fault)]:
            at, cause = faults[0][0], faults[0][1].cause.rstrip(".")
            sentence = f"cannot be evaluated: {cause}. The plan is blocked until it can be."
            results.append(_result(rule, "failed", sentence, [at]))
        elif rule.action == "waive":
            waivers[rule] = found
        else:
            results += _matches(rule, found)
    if all(result.outcome == "warn" for result in results) and _is_fully_known(plan):
        results += _waivers(plan, variables, waivers)
    return tuple(results)


class _Budget:
    def __init__(self, seconds: float) -> None:
        self._left = seconds

    def call(self, function: Callable[..., T], *arguments: object) -> T:
        if self._left <= 0:
            raise NotEvaluatedError("the rules together take too much time")
        try:
            result, seconds = sandbox.call(function, *arguments)
        except sandbox.SandboxError:
            self._left -= 1
            raise
        self._left -= seconds
        if isinstance(result, NotEvaluatedError):
            raise result
        return result


def _variable_of(rule: TeamRule, budget: _Budget) -> Variable | Fault:
    if not rule.when:
        return "change"
    variable = budget.call(expressions.variable_of, rule.when)
    if isinstance(variable, Fault):
        return variable
    return find_slip(rule.when, variable) or variable


def _answers(rule: TeamRule, variables: Variables, budget: _Budget) -> dict[str | None, Answer]:
    """Give the answer for each change by its address, or for the whole plan under None."""
    addresses = [change.address for change in variables.changes]
    if not rule.when:
        return dict.fromkeys(addresses, True)
    try:
        variable = _variable_of(rule, budget)
        if isinstance(variable, Fault):
            return {None: variable}
        values = variables.whole if _READS_BODIES.search(rule.when) else variables.brief
        if variable == "plan":
            values = [variables.plan(values if "changes" in rule.when else [])]
        probe = rule.action in ("deny", "require") and bool(_READS_VALUES.search(rule.when))
        found: list[Answer] = []
        for start in range(0, len(values), _CHANGES_PER_CALL):
            batch = values[start : start + _CHANGES_PER_CALL]
            found += budget.call(expressions.answers, rule.when, variable, batch, probe)
    except NotEvaluatedError as error:
        return {None: Fault(str(error))}
    return {None: found[0]} if variable == "plan" else dict(zip(addresses, found, strict=True))


def _matches(rule: TeamRule, found: dict[str | None, Answer]) -> Iterator[RuleResult]:
    certain = [at for at, answer in found.items() if answer]
    possible = [at for at, answer in found.items() if answer is None]
    subject = "this plan" if None in found else "this change"
    if rule.action == "require" and (certain or possible):
        sentence = f"asks for {count(rule.approvals, 'approval')} from {rule.group}."
        yield _result(rule, "require", sentence, certain + possible)
    elif certain:
        verb = "denies" if rule.action == "deny" else "warns of"
        yield _result(rule, rule.action, f"{verb} {subject}.", certain)
    elif possible:
        sentence = f"may deny {subject}: it reads a value that is known only after apply."
        yield _result(rule, "undecided", sentence, possible)


def _is_fully_known(plan: Plan) -> bool:
    is_vague = any(change.unknown or change.fidelity == "unknown" for change in plan.changes)
    return not (plan.blocked or plan.unread or is_vague)


def _waivers(
    plan: Plan, variables: Variables, answers: dict[TeamRule, dict[str | None, Answer]]
) -> list[RuleResult]:
    """Waive only if each change is matched by a rule whose level is above every risk."""
    worst = min((LEVELS.index(risk.level) for risk in plan.risks), default=len(LEVELS))
    uncovered, results = {change.address for change in variables.changes}, []
    for rule, found in answers.items():
        matched = [at for at, answer in found.items() if answer]
        if LEVELS.index(rule.below) < worst and (matched or not found):
            uncovered = set() if None in matched else uncovered.difference(matched)
            results.append(_result(rule, "waive", "asks for no approval of this plan.", matched))
    return [] if uncovered else results


def _result(
    rule: TeamRule, outcome: RuleOutcome, sentence: str, at: list[str | None]
) -> RuleResult:
    reason = rule.message if outcome != "failed" else ""
    message = spell_out(f"Rule {rule.name} {sentence} {reason}".rstrip())
    asked = (rule.group, rule.approvals) if outcome == "require" else (None, None)
    return RuleResult(rule.name, outcome, message, tuple(filter(None, at)), *asked)
