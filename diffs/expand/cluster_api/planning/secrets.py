"""Find join tokens, secret variables, and every field that a patch makes from them."""

import re
from collections.abc import Iterable, Iterator

from diffs.expand.cluster_api.api.conversion import kubeadm_path
from diffs.expand.cluster_api.api.fields import text
from diffs.expand.cluster_api.topology.blueprint import Blueprint
from diffs.expand.cluster_api.topology.desired import Derived
from diffs.expand.cluster_api.topology.inputs import Part, ReconcileError, Role
from diffs.expand.cluster_api.topology.secret_values import secret_variables
from diffs.model.change import Change
from diffs.model.paths import Path, get_at, leaves, overlaps
from diffs.model.values import Json, Object, as_list, as_map, clone, dig, same
from diffs.secrets.find_in_objects import named_secrets
from diffs.secrets.names import Hint, hint_of

Secret = tuple[Path, Json]
_JOIN_TOKEN = re.compile(r"(?<![\w.-])[a-z0-9]{6}\.[a-z0-9]{16}(?![\w.-])")
_KUBEADM_SECRETS = frozenset({"token", "tlsBootstrapToken", "passwd"})
_SAMPLES = frozenset({"default", "example", "enum"})
# A shorter text beside a secret, such as the user name in `credentials`, is hidden only in place.
_MIN_SCRUBBED = 12


def secrets_in(body: Object | None) -> Iterator[Secret]:
    """Yield the secret values of one Cluster API object, with their paths."""
    kind = text(body, "kind")
    if body is None:
        return
    if kind == "Cluster":
        yield from named_secrets(
            dig(body, "spec", "topology"), ("spec", "topology"), hide_below=True
        )
    elif kind == "ClusterClass":
        yield from _in_class(body)
    elif (path := kubeadm_path(body)) is not None:
        for at, value in leaves(dig(body, *path), path):
            if at[-1] in _KUBEADM_SECRETS and value:
                yield at, value
            elif isinstance(value, str) and "token" in value.lower():
                yield from ((at, token) for token in _JOIN_TOKEN.findall(value))


def scrubbed(secrets: Iterable[Secret]) -> set[str]:
    """Choose the texts to blank wherever they turn up."""
    return {
        value
        for path, value in secrets
        if isinstance(value, str)
        and (
            len(value) >= _MIN_SCRUBBED
            or path[-1] in ("value", "default")
            or hint_of(str(path[-1])) > Hint.NONE
        )
    }


def protect(change: Change, derived_values: Iterable[Json] = ()) -> set[str]:
    """Mark a change's secrets, including fields that hold one of `derived_values`."""
    values = list(derived_values)
    found: list[Secret] = []
    for side in (change.before, change.after):
        found += secrets_in(side)
        if values and side is not None:
            found += (
                (at, leaf)
                for at, leaf in leaves(side.get("spec"), ("spec",))
                if any(same(leaf, v) for v in values)
            )
    paths = [path for path, _ in found]
    # A stored value may be older than any input that we have; it is as secret as its successor.
    for edit in change.fields if paths else ():
        if edit.before_at and edit.after_at in paths:
            paths.append(edit.before_at)
    change.sensitive = tuple(dict.fromkeys([*change.sensitive, *paths]))
    return scrubbed(found)


def derived_secrets(blueprint: Blueprint, role: Role, part: Part, derived: Derived) -> list[Json]:
    """Find the values that patches make from secrets, however they transform them.

    The patches run again with other secrets. Whatever comes out differently depends on one.
    """
    if derived.patched is None or not derived.patched.writes:
        return []
    secrets = secret_variables(derived.data)
    writes = [
        write
        for write in (derived.patched.writes if secrets else ())
        if any(overlaps(read, secret) for read in write.reads for secret in secrets)
    ]
    if not writes:
        return []
    data = clone(derived.data)
    for path in secrets:
        get_at(data, path[:-1])[path[-1]] = _other_than(get_at(data, path))
    real = derived.patched.template
    try:
        other = blueprint.patch(role, part, data).template
    except ReconcileError:
        other = None
    return [
        value
        for write in writes
        for path, value in leaves(get_at(real, write.path), write.path)
        if type(value) in (str, int, float) and value != "" and not same(value, get_at(other, path))
    ]


def _other_than(value: Json) -> Json:
    if not isinstance(value, str):
        return value * 2 + 1
    return "".join("b" if letter in "aA" else "a" for letter in value) + "ab"


def _in_class(body: Object) -> Iterator[Secret]:
    for index, variable in enumerate(as_list(dig(body, "spec", "variables"))):
        at = ("spec", "variables", index, "schema", "openAPIV3Schema")
        yield from _in_schema(get_at(body, at), at, text(variable, "name"))
    for path, value in leaves(dig(body, "spec", "patches"), ("spec", "patches")):
        if "jsonPatches" in path and isinstance(value, str):
            operation = get_at(body, path[: path.index("jsonPatches") + 2])
            field = text(operation, "path").rpartition("/")[2] if path[-1] == "value" else path[-1]
            if field in _KUBEADM_SECRETS:
                yield path, value
            elif "token" in (text(operation, "path") + value).lower():
                yield from ((path, token) for token in _JOIN_TOKEN.findall(value))


def _in_schema(schema: Json, path: Path, name: str) -> Iterator[Secret]:
    """Search a schema's defaults and examples. `name` is the most telling name above them."""
    for key, child in as_map(schema).items():
        if key in _SAMPLES:
            yield from named_secrets(child, (*path, key), name=name, hide_below=True)
        elif key in ("items", "additionalProperties"):
            yield from _in_schema(child, (*path, key), name)
        elif key == "properties":
            inherited = name if hint_of(name) >= Hint.UNLESS_NAME else ""
            for field, inner in as_map(child).items():
                yield from _in_schema(
                    inner, (*path, key, field), max(field, inherited, key=hint_of)
                )
