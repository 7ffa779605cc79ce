"""Selects the targets of a patch or replacement by id pattern, label or annotation."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from diffs.kustomize.config.entries import Entry
from diffs.kustomize.resources.budget import BuildBudget
from diffs.kustomize.resources.collection import Collection, nodes_of
from diffs.kustomize.resources.identity import Gvk, meta_map
from diffs.kustomize.resources.nodes import Map, Scalar
from diffs.kustomize.resources.places import StepError
from diffs.kustomize.resources.validator import KubernetesValidator
from diffs.model.limits import MEGABYTE
from diffs.model.regexp import PatternError, compile_re2
from diffs.model.resource import Resource

_LITERAL = re.compile(r"[\w:/-]*\Z", re.ASCII)
_WORD = r"[^\s=!(),<>]"
_REQUIREMENT = re.compile(
    rf"\s*+(?:!\s*+(?P<absent>{_WORD}++)|(?P<key>{_WORD}++)\s*+"
    rf"(?:(?P<op>==?|!=|<|>)\s*+(?P<value>{_WORD}*+)|(?P<set>in|notin)\s*+\((?P<values>[^()]*)\))?)"
    r"\s*+(?:,(?!\s*\Z)|\Z)"
)
_INTEGER = re.compile(r"[-+]?[0-9]{1,18}\Z")
# This many of RE2's slowest steps cost one step of the budget.
_MATCH_STEPS = 300


def searcher(pattern: str, budget: BuildBudget) -> Callable[[str], object]:
    """Compile a user's pattern into a search that charges the budget program size times length."""
    compiled = _compile(str(pattern))
    size = compiled.programsize
    budget.spend(size)

    def search(text: str) -> object:
        budget.spend(size * len(text) // _MATCH_STEPS)
        return compiled.search(str(text))

    return search


@lru_cache(maxsize=128)
def _compile(pattern: str) -> Any:
    try:
        return compile_re2(pattern, MEGABYTE)
    except PatternError:
        raise StepError(f"{pattern} is not a valid regular expression, or is too large") from None


def _whole(pattern: str, budget: BuildBudget) -> Callable[[str], object]:
    if not pattern:
        return lambda text: True
    if _LITERAL.match(pattern):
        return str(pattern).__eq__
    return lru_cache(maxsize=None)(searcher(f"^(?:{pattern})$", budget))


class LabelSelector:
    """Matches a label selector: `a=b`, `a!=b`, `a in (b,c)`, `a notin (b)`, `a`, `!a`, `a>1`."""

    def __init__(self, text: str) -> None:
        self._requirements = list(_requirements(text)) if text.strip() else []

    def matches(self, labels: Mapping[str, str]) -> bool:
        return all(_holds(labels.get(key), op, values) for key, op, values in self._requirements)


def _requirements(text: str) -> Iterator[tuple[str, str, list[str]]]:
    position, validator = 0, KubernetesValidator()
    while position < len(text):
        found = _REQUIREMENT.match(text, position)
        if not found:
            raise StepError(f"{text!r} is not a valid selector")
        position = found.end()
        key = found["absent"] or found["key"]
        op = "!" if found["absent"] else found["op"] or found["set"] or "exists"
        values = [value.strip() for value in (found["values"] or found["value"] or "").split(",")]
        problems = [validator.label_name(key), *map(validator.label_value, values)]
        if op in "<>" and not _INTEGER.match(values[0]):
            problems.append(f"{op} needs a whole number")
        if problem := next(filter(None, problems), None):
            raise StepError(f"{text!r} is not a valid selector: {problem}")
        yield key, op, values


def _holds(value: str | None, op: str, values: list[str]) -> bool:
    if op in ("exists", "!"):
        return (value is None) == (op == "!")
    if op not in ("<", ">"):
        return (value in values) != (op in ("!=", "notin"))
    if value is None or not _INTEGER.match(value):
        return False
    return int(value) < int(values[0]) if op == "<" else int(value) > int(values[0])


class Selector:
    def __init__(self, entry: Entry, budget: BuildBudget) -> None:
        parts = [entry.text(part) for part in ("group", "version", "kind", "namespace", "name")]
        tests = [_whole(part, budget) for part in parts]
        self._group, self._version, self._kind, self.namespace, self.name = tests
        self.has_id = any(parts)
        self._exact_name = parts[-1] if _LITERAL.match(parts[-1]) else ""
        texts: dict[str, Scalar] = {
            "labels": entry.text("labelSelector"),
            "annotations": entry.text("annotationSelector"),
        }
        self._selectors = {field: LabelSelector(text) for field, text in texts.items() if text}
        self.has_labels = bool(self._selectors)

    def matches_gvk(self, gvk: Gvk) -> bool:
        return bool(self._kind(gvk.kind) and self._group(gvk.group) and self._version(gvk.version))

    def matches_labels(self, body: Map) -> bool:
        return all(s.matches(meta_map(body, field)) for field, s in self._selectors.items())

    def candidates(self, objects: Collection) -> Iterable[Resource]:
        return objects.maybe_named(self._exact_name)

    def select(self, objects: Collection) -> list[Resource]:
        """Select a patch's targets. The name and namespace may match the original or current id."""
        found = []
        for resource in self.candidates(objects):
            now = objects.id(resource)
            if self.matches_gvk(now.gvk):
                first = objects.ids(resource)[0]
                if (
                    (self.name(now.name) or self.name(first.name))
                    and (self.namespace(now.namespace) or self.namespace(first.namespace))
                    and self.matches_labels(nodes_of(resource))
                ):
                    found.append(resource)
        return found
