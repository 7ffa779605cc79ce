"""The pieces that checks are made of. A check sees a settled struct whose types are right."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

from diffs.merge import names
from diffs.merge.problem import Problem, duplicate, forbidden, invalid, quoted, required
from diffs.merge.quantity import parse_quantity
from diffs.model.values import Json, Object

Check: TypeAlias = Callable[[Object], Iterable[Problem]]
# What is wrong with one value, or None.
Rule: TypeAlias = Callable[[Json], str | None]

_COUNTED = re.compile(
    r"(?!requests\.|.*kubernetes\.io/).+/.+|pods|resourcequotas|secrets|services(\..+)?"
    r"|replicationcontrollers|configmaps|persistentvolumeclaims"
)


def fields(**rules: Rule) -> Check:
    """Apply each rule to its field where that is set, or to every item if it is a list."""

    def check(value: Object) -> Iterator[Problem]:
        for key, rule in rules.items():
            given = value.get(key)
            if isinstance(given, list):
                yield from (invalid(f, key, i) for i, x in enumerate(given) if (f := rule(x)))
            elif given is not None and (fault := rule(given)):
                yield invalid(fault, key)

    return check


def needs(*keys: str) -> Check:
    return lambda value: [required(key) for key in keys if value.get(key) in (None, "")]


def one_of(*keys: str) -> Check:
    def check(value: Object) -> Iterator[Problem]:
        given = [key for key in keys if key in value]
        if not given:
            yield required(detail=f"must specify one of {', '.join(keys)}")
        for key in given[1:]:
            yield forbidden(f"may not be specified together with {given[0]}", key)

    return check


def unique(field: str, *lists: str) -> Check:
    def check(value: Object) -> Iterator[Problem]:
        seen = set()
        for key in lists:
            for index, item in enumerate(value.get(key) or ()):
                if item.get(field) and item[field] in seen:
                    yield duplicate(item[field], key, index, field)
                seen.add(item.get(field))

    return check


def only_when(switch: str, setting: Json, *keys: str) -> Check:
    return lambda value: [
        forbidden(f"may be specified only when `{switch}` is {quoted(setting)}", key)
        for key in keys
        if key in value and value.get(switch) != setting
    ]


def exactly_when(switch: str, setting: Json, key: str) -> Check:
    allowed = only_when(switch, setting, key)
    return lambda value: (needs(key) if value.get(switch) == setting else allowed)(value)


def labels(key: str) -> Check:
    return lambda value: [problem.under(key) for problem in names.label_problems(value.get(key))]


def among(*choices: str) -> Rule:
    listed = ", ".join(map(quoted, choices))
    return lambda value: None if value in choices else f"supported values: {listed}"


def at_least(low: int) -> Rule:
    return lambda value: None if value >= low else f"must be greater than or equal to {low}"


def between(low: int, high: int) -> Rule:
    fault = f"must be between {low} and {high}, inclusive"
    return lambda value: None if low <= value <= high else fault


def satisfying(accepts: Callable[[Json], object], fault: str) -> Rule:
    return lambda value: None if accepts(value) else fault


def unless_empty(rule: Rule) -> Rule:
    return lambda value: rule(value) if value else None


non_negative = at_least(0)
positive = at_least(1)
port_number = between(1, 65535)
identifier = between(0, 2**31 - 1)
absolute_path = satisfying(lambda path: path.startswith("/"), "must be an absolute path")
domain_prefixed = satisfying(
    re.compile(r"[a-z0-9.-]+/.+").fullmatch, "must be a domain-prefixed path, such as acme.io/foo"
)


def port(value: int | str) -> str | None:
    return names.port_name(value) if isinstance(value, str) else port_number(value)


def count_or_percent(value: int | str) -> str | None:
    if isinstance(value, int):
        return non_negative(value)
    return None if re.fullmatch(r"[0-9]{1,18}%", value) else "must be a number or a percentage"


def count_or_share(value: int | str) -> str | None:
    over = isinstance(value, str) and not count_or_percent(value) and int(value[:-1]) > 100
    return "must not be greater than 100%" if over else count_or_percent(value)


def relative_path(path: str) -> str | None:
    return "must be a relative path" if path.startswith("/") else no_backsteps(path)


def no_backsteps(path: str) -> str | None:
    return "must not contain '..'" if ".." in path.split("/") else None


def amounts(resources: Object) -> str | None:
    negative = any((parse_quantity(amount) or 0) < 0 for amount in resources.values())
    return "must be greater than or equal to 0" if negative else None


def whole_amounts(resources: Object) -> str | None:
    """Devices and objects are counted. Only what a node measures can be split."""
    for name, amount in resources.items():
        if _COUNTED.fullmatch(name) and (parse_quantity(amount) or 0) % 1:
            return f"{quoted(name)}: must be an integer"
    return None


def resource_names(standard: re.Pattern[str]) -> Rule:
    def rule(resources: Object) -> str | None:
        for name in resources:
            if names.qualified_name(name) or not ("/" in name or standard.fullmatch(name)):
                return f"{quoted(name)}: must be a standard resource type or fully qualified"
        return None

    return rule
