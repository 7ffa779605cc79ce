"""Collect the sensitive values of a plan, from every place that marks them."""

from collections.abc import Iterable, Iterator
from typing import Final
from urllib.parse import parse_qsl

from diffs.model.lazy_regex import lazy
from diffs.model.paths import Path, get_at, leaves
from diffs.model.values import ABSENT, Json, Object, as_list, as_map, canonical, dig
from diffs.secrets.syntax.base64_runs import base64_runs
from diffs.secrets.syntax.config_files import parse_config
from diffs.secrets.values import is_plain
from diffs.terraform.masks import marked_paths

# Shorter values in a marked document, such as `default`, are everyday words elsewhere in the plan.
_SHORTEST_IN_DOCUMENT: Final = 8
_XML_VALUE: Final = lazy(r'(?<=>)[^<>]+(?=</)|(?<==")[^"]+')


class SensitiveValues:
    """Providers and outputs repeat a sensitive value without marking the copy."""

    def __init__(self, plan: Object) -> None:
        marked = list(_marked_values(plan))
        self.texts = {str(leaf) for value in marked for leaf in _scalars(value)}
        inside = {value for _, value in _fields_of_documents(self.texts)}
        inside.update(value for text in self.texts for value in _in_url_or_xml(text))
        self.texts |= {value for value in inside if len(value) >= _SHORTEST_IN_DOCUMENT}
        # The keys of a sensitive map are part of the secret, so its copy is hidden whole.
        maps = [value for value in marked if isinstance(value, dict) and value]
        self._maps = set(map(canonical, maps))
        self._map_sizes = set(map(len, maps))

    def copies_in(self, value: Json, path: Path = ()) -> Iterator[Path]:
        """Yield the paths of exact copies. The scrubber finds the longer ones inside text."""
        if not (self.texts or self._maps):
            return
        if isinstance(value, list):
            for index, item in enumerate(value):
                yield from self.copies_in(item, (*path, index))
        elif not isinstance(value, dict):
            # As text, since Terraform converts freely between numbers and strings.
            if type(value) in (str, int, float) and str(value) in self.texts:
                yield path
        elif path and len(value) in self._map_sizes and canonical(value) in self._maps:
            yield path
        else:
            for key, child in value.items():
                yield from self.copies_in(child, (*path, key))


def rewritten_documents(sides: Iterable[Json], marked: Iterable[Path]) -> list[Path]:
    """Find the strings of a resource that repeat a field of one of its marked documents.

    `helm_release` marks its YAML `values`, and repeats them unmarked as JSON in `metadata`.
    """
    sides = list(sides)
    hidden = [get_at(side, path) for path in marked for side in sides]
    fields = _fields_of_documents(leaf for _, leaf in leaves(hidden))
    return [
        path
        for side in (sides if fields else ())
        for path, leaf in leaves(side)
        if not fields.isdisjoint(_fields_of_documents([leaf]))
    ]


def _fields_of_documents(values: Iterable[Json]) -> set[tuple[Path, str]]:
    """Parse the values that hold a YAML, JSON or other configuration file."""
    return {
        (tuple(step for step in path if isinstance(step, str)), str(leaf).strip())
        for value in values
        if isinstance(value, str) and not value.startswith("-----BEGIN")
        for path, leaf in leaves(parse_config(_as_file(value)))
        if leaf and isinstance(leaf, str | int | float)
    }


def _in_url_or_xml(text: str) -> Iterator[str]:
    """Yield the values of a URL's parameters or of XML. Plain words there are settings."""
    values = _XML_VALUE.findall(text) if text.lstrip().startswith("<") else []
    if "://" in text and "?" in text and "\n" not in text:
        values += (value for _, value in parse_qsl(text.partition("?")[2]))
    return (value.strip() for value in values if not is_plain(value))


def _as_file(text: str) -> str:
    """Decode base64, as in `user_data_base64`. One line such as `license: abc` is a file too."""
    text = next((clear for span, clear in base64_runs(text) if span == (0, len(text))), text)
    return f"{text}\n" if ": " in text and "\n" not in text else text


def _scalars(value: Json) -> Iterator[Json]:
    """Leave out flags, empty strings and single digits: every plan is full of them."""
    for _, leaf in leaves(value):
        if (isinstance(leaf, str) and leaf) or (type(leaf) in (int, float) and abs(leaf) > 9):
            yield leaf


def _marked_values(plan: Object) -> Iterator[Json]:
    entries = [*as_list(plan.get("resource_changes")), *as_list(plan.get("resource_drift"))]
    entries += (dig(entry, "resource_change") for entry in as_list(plan.get("deferred_changes")))
    changes = [dig(entry, "change") for entry in entries]
    for change in map(as_map, [*changes, *as_map(plan.get("output_changes")).values()]):
        for mask in (change.get("before_sensitive"), change.get("after_sensitive")):
            yield from _under(mask, change.get("before"))
            yield from _under(mask, change.get("after"))
    for action in map(as_map, as_list(plan.get("action_invocations"))):
        yield from _under(action.get("config_sensitive"), action.get("config_values"))
    for values in (plan.get("planned_values"), dig(plan, "prior_state", "values")):
        outputs = map(as_map, as_map(dig(values, "outputs")).values())
        yield from (output.get("value") for output in outputs if output.get("sensitive"))
        yield from _in_state(as_map(dig(values, "root_module")))
    given = {name: dig(entry, "value") for name, entry in as_map(plan.get("variables")).items()}
    yield from _in_configuration(as_map(dig(plan, "configuration", "root_module")), given)


def _under(mask: Json, value: Json) -> Iterator[Json]:
    found = (get_at(value, path) for path in marked_paths(mask))
    return (item for item in found if item is not ABSENT)


def _in_state(module: Object) -> Iterator[Json]:
    for resource in map(as_map, as_list(module.get("resources"))):
        yield from _under(resource.get("sensitive_values"), resource.get("values"))
    for child in as_list(module.get("child_modules")):
        yield from _in_state(as_map(child))


def _in_configuration(module: Object, given: Object) -> Iterator[Json]:
    for name, variable in as_map(module.get("variables")).items():
        if dig(variable, "sensitive"):
            yield from (given.get(name), variable.get("default"))
    for call in as_map(module.get("module_calls")).values():
        arguments = as_map(dig(call, "expressions"))
        literals = {name: dig(argument, "constant_value") for name, argument in arguments.items()}
        yield from _in_configuration(as_map(dig(call, "module")), literals)
