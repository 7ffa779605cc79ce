"""Walk a value with its schema and its earlier self."""

from dataclasses import dataclass, field

from diffs.merge.openapi.budget import Meter, SpentError, ValidationBudget
from diffs.merge.openapi.keywords import item_key, type_problem, value_problems
from diffs.merge.openapi.sandbox import NotEvaluatedError
from diffs.merge.openapi.structure import field_schema, is_resource_field, keeps_unknown
from diffs.merge.problem import Problem, invalid
from diffs.model.paths import Path
from diffs.model.values import ABSENT, Json, Object, as_list, as_map, canonical, same

_COMBINATORS = frozenset({"allOf", "anyOf", "oneOf", "not"})
_RULES = "x-kubernetes-validations"
_MOST_PROBLEMS = 100


@dataclass(frozen=True, slots=True)
class Verdict:
    problems: list[Problem] = field(default_factory=list)
    # Rules that could not be evaluated here. The server may still refuse the value for them.
    unevaluated: list[Problem] = field(default_factory=list)


def validate(
    value: Json,
    schema: Object,
    old: Json = ABSENT,
    *,
    ratchet: bool = False,
    unknown_fields: bool = True,
    transition_rules: bool = True,
    budget: ValidationBudget | None = None,
) -> Verdict:
    """Check a defaulted value. Rules that use `oldSelf` run where `old` has a counterpart.

    With `ratchet`, a part that equals its old self may stay invalid, as in a custom resource.
    With `unknown_fields`, a field that pruning would drop is a problem.
    Without `transition_rules`, rules that use `oldSelf` are skipped.
    """
    walk = _Walk(Meter(budget or ValidationBudget(), value), ratchet, unknown_fields)
    verdict = Verdict(walk.problems)
    try:
        walk.visit(value, schema, old, (), False)
        # Like the server, run no rule over a value that may not have the types it expects.
        if walk.rules and not walk.problems:
            from diffs.merge.openapi.rules import check_rules

            for site in walk.rules:
                for problem, evaluated in check_rules(*site, transition_rules, walk.meter):
                    found = verdict.problems if evaluated else verdict.unevaluated
                    if len(found) < _MOST_PROBLEMS:
                        found.append(problem)
    except (NotEvaluatedError, SpentError) as error:
        cause = str(error) or "the schemas in this plan take too long to check"
        verdict.unevaluated.append(Problem((), f"its schema was not fully evaluated, as {cause}"))
    return verdict


class _Walk:
    def __init__(self, meter: Meter, ratchet: bool, unknown_fields: bool) -> None:
        self.meter = meter
        self.ratchet = ratchet
        self.unknown_fields = unknown_fields
        self.problems: list[Problem] = []
        self.rules: list[tuple[Json, Object, Json, Path, bool]] = []

    def visit(self, value: Json, schema: Object, old: Json, path: Path, excused: bool) -> None:
        if len(self.problems) >= _MOST_PROBLEMS:
            return
        self.meter.step()
        excused = excused or (self.ratchet and old is not ABSENT and same(value, old))
        if mistyped := type_problem(value, schema):
            if not excused:
                self.problems.append(mistyped.under(*path))
            return
        if value is None:
            return
        if not excused:
            found = list(value_problems(value, schema, self.meter))
            if not _COMBINATORS.isdisjoint(schema):
                found += _combined(value, schema, self.meter)
            self.problems += [problem.under(*path) for problem in found]
        if _RULES in schema:
            self.rules.append((value, schema, old, path, excused))
        if isinstance(value, dict):
            self._visit_fields(value, schema, as_map(old), path, excused)
        elif isinstance(value, list) and (items := as_map(schema.get("items"))):
            for index, earlier in enumerate(_counterparts(value, as_list(old), schema)):
                self.visit(value[index], items, earlier, (*path, index), excused)

    def _visit_fields(
        self, value: Object, schema: Object, old: Object, path: Path, excused: bool
    ) -> None:
        for name, child in value.items():
            inner = field_schema(schema, name)
            if inner is None:
                if self.unknown_fields and not excused and not keeps_unknown(schema, name):
                    self.problems.append(Problem((*path, name), "field not declared in schema"))
            elif inner and not (self.unknown_fields and is_resource_field(schema, name)):
                self.visit(child, inner, old.get(name, ABSENT), (*path, name), excused)


def _counterparts(items: list[Json], old: list[Json], schema: Object) -> list[Json]:
    """Find each item's old version, for ratcheting. Only items of a keyed list have one."""
    if not old or schema.get("x-kubernetes-list-type") != "map":
        return [ABSENT] * len(items)
    earlier = {canonical(item_key(item, schema)): item for item in old}
    return [earlier.get(canonical(item_key(item, schema)), ABSENT) for item in items]


def _combined(value: Json, schema: Object, meter: Meter) -> list[Problem]:
    def problems_with(branch: Json) -> list[Problem]:
        walk = _Walk(meter, ratchet=False, unknown_fields=False)
        walk.visit(value, as_map(branch), ABSENT, (), False)
        return walk.problems

    problems = [p for branch in as_list(schema.get("allOf")) for p in problems_with(branch)]
    if (branches := as_list(schema.get("anyOf"))) and all(map(problems_with, branches)):
        problems.append(invalid("must validate at least one schema (anyOf)"))
    branches = as_list(schema.get("oneOf"))
    if branches and sum(not problems_with(branch) for branch in branches) != 1:
        problems.append(invalid("must validate one and only one schema (oneOf)"))
    if isinstance(schema.get("not"), dict) and not problems_with(schema["not"]):
        problems.append(invalid("must not validate the schema (not)"))
    return problems
