"""The sensitive values of a plan, from every place that marks them."""

from collections.abc import Iterator

import orjson

from diffs.model.paths import Path, get_at, leaves
from diffs.model.values import (
    ABSENT,
    GO_JSON_ESCAPES,
    Json,
    Object,
    as_list,
    as_map,
    canonical,
    dig,
)
from diffs.terraform.masks import marked_paths


class SensitiveValues:
    """Providers and outputs repeat a sensitive value without marking the copy."""

    def __init__(self, plan: Object) -> None:
        marked = list(_marked_values(plan))
        found = [leaf for value in marked for leaf in _scalars(value)]
        plain = set(map(str, found))
        self.texts = plain | {text.translate(GO_JSON_ESCAPES) for text in plain}
        # The keys of a sensitive map are part of the secret, so its copy is hidden whole.
        maps = [value for value in marked if isinstance(value, dict) and value]
        self._maps = set(map(canonical, maps))
        self._map_sizes = set(map(len, maps))

    def copies_in(self, value: Json, path: Path = ()) -> Iterator[Path]:
        """Where `value` holds one outright. Scrubbing finds the longer ones inside text."""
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


def _scalars(value: Json) -> Iterator[Json]:
    """Flags, empty strings and digits are left out: every plan is full of them."""
    for _, leaf in leaves(value):
        if isinstance(leaf, str) and leaf:
            yield leaf
            yield from (inner for inner in _inside_json(leaf) if len(str(inner)) > len("default"))
        elif type(leaf) in (int, float) and abs(leaf) > 9:
            yield leaf


def _inside_json(text: str) -> Iterator[Json]:
    if text.startswith(("{", "[")):
        try:
            parsed = orjson.loads(text)
            canonical(parsed)
        except (orjson.JSONDecodeError, orjson.JSONEncodeError):
            return
        yield from (leaf for _, leaf in leaves(parsed) if isinstance(leaf, str))


def _marked_values(plan: Object) -> Iterator[Json]:
    entries = [*as_list(plan.get("resource_changes")), *as_list(plan.get("resource_drift"))]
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
