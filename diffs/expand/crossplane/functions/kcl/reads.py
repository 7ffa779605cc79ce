"""Find in a KCL program's syntax tree which parameters it can read, and leave out the others.

Requests that differ only in what is left out share one run, and an unknown value that is left out
needs no second run. A value counts as read in full unless the program only selects fields from it.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Final, NamedTuple, TypeAlias

from diffs.expand.crossplane.functions.opaque.calls import LEFT_OUT
from diffs.model.values import Json, Object, as_list, dig

# Each read is the keys that lead to a value. None stands for a key that the program computes.
Reads: TypeAlias = frozenset[tuple[str | None, ...]]
EVERYTHING: Final[Reads] = frozenset({()})
_PARAMS: Final = 'option("params")'


class _Chain(NamedTuple):
    """Holds an expression such as `a?.b[c]`. `inner` lists the expressions inside it."""

    name: str
    steps: tuple[str | None, ...]
    inner: list[Json]


def find_reads(modules: Sequence[Object]) -> Reads:
    """`modules` are the syntax trees of the program's own files."""
    statements = [entry["node"] for module in modules for entry in module["body"]]
    assigned = Counter(_assigned_names(statements))
    # Beside `items`, no other public variable is a resource.
    hides_others = "items" in map(_plain_target, statements)
    aliases: dict[str, _Chain] = {}
    waiting: list[Json] = []
    for statement in statements:
        name = _plain_target(statement)
        is_alias = (
            assigned[name] == 1 and (name.startswith("_") or hides_others) and name != "items"
        )
        chain = _chain(statement["value"]["node"]) if is_alias else None
        if chain and chain.name not in ("", "option"):
            aliases[name] = chain
            waiting += chain.inner
        else:
            waiting.append(statement)
    found = set()
    for name, steps, _ in _chains(waiting):
        for _ in aliases:  # Names that are defined by each other must not loop for ever.
            if name in aliases:
                name, steps = aliases[name].name, aliases[name].steps + steps
        if name in (_PARAMS, "option"):
            found.add(steps if name == _PARAMS else ())
    return frozenset(found)


def _plain_target(statement: Object) -> str:
    """Give the name in `name = value`. A type would convert and check the whole value."""
    targets = as_list(statement.get("targets"))
    is_plain = len(targets) == 1 and not (statement.get("ty") or targets[0]["node"]["paths"])
    return _name(targets[0]["node"]["name"]) if is_plain else ""


def _assigned_names(statements: list[Json]) -> Iterator[str]:
    waiting = list(statements)
    while waiting:
        if isinstance(node := waiting.pop(), dict):
            if "paths" in node:
                yield _name(node["name"])
            waiting += node.values()
        elif isinstance(node, list):
            waiting += node


def _name(node: Object) -> str:
    return str(node["node"]).removeprefix("$")


def _chains(waiting: list[Json]) -> Iterator[_Chain]:
    while waiting:
        node = waiting.pop()
        if isinstance(node, list):
            waiting += node
        elif isinstance(node, dict) and (chain := _chain(node)):
            yield chain
            waiting += chain.inner
        elif isinstance(node, dict) and (chain := _searched(node)):
            # Every key is kept, and nothing below it.
            yield chain._replace(steps=(*chain.steps, None, LEFT_OUT))
            waiting += [node["left"], *chain.inner]
        elif isinstance(node, dict):
            waiting += node.values()


def _searched(node: Object) -> _Chain | None:
    """Give what `in` looks through."""
    is_search = node.get("ops") in (["In"], ["NotIn"])
    return _chain(node["comparators"][0]["node"]) if is_search else None


def _chain(node: Object) -> _Chain | None:
    steps: list[str | None] = []
    inner: list[Json] = []
    while node.get("type") == "Selector" or (node.get("type") == "Subscript" and node["index"]):
        if index := dig(node, "index", "node"):
            steps.insert(0, index["value"] if index["type"] == "StringLit" else None)
            inner.append(index)
        else:
            steps[:0] = map(_name, node["attr"]["node"]["names"])
        node = node["value"]["node"]
    if node.get("names"):
        name, *attributes = map(_name, node["names"])
        return _Chain(name, (*attributes, *steps), inner)
    if (option := _option(node)) not in (None, "resource_list"):
        name = _PARAMS if option == "params" else ""
        return _Chain(name, tuple(steps), [*inner, node["keywords"]])
    return _Chain("", (), [*inner, node]) if steps else None


def _option(node: Object) -> str | None:
    """Give the name in `option("name")`, which may also have a default."""
    if node.get("type") != "Call" or len(node["args"]) != 1:
        return None
    names, argument = as_list(dig(node, "func", "node", "names")), node["args"][0]["node"]
    keywords = {_name(one["node"]["arg"]["node"]["names"][0]) for one in node["keywords"]}
    is_option = list(map(_name, names)) == ["option"] and keywords <= {"default"}
    return argument["value"] if is_option and argument["type"] == "StringLit" else None


@lru_cache(maxsize=4096)
def below(reads: Reads, key: str) -> Reads:
    return frozenset(read[1:] for read in reads if not read or read[0] in (key, None))


def narrowed(observed: Object, reads: Reads) -> Object:
    """Give a request's observed state without what the program cannot read."""

    def entry(given: Object, read: Reads) -> Object:
        # These say what the resource is, to topoplan itself.
        return given | {"resource": _kept(given["resource"], read | {("apiVersion",), ("kind",)})}

    given, ocds = observed.get("resources", {}), below(reads, "ocds")
    resources = {
        name: entry(one, below(read, "Resource"))
        for name, one in given.items()
        if (read := below(ocds, name))
    }
    if len(resources) < len(given):
        resources[LEFT_OUT] = {"resource": {}}
    return {"composite": entry(observed["composite"], below(reads, "oxr")), "resources": resources}


def _kept(value: Json, reads: Reads) -> Json:
    if () in reads or not isinstance(value, dict):
        return value
    kept = {k: _kept(child, read) for k, child in value.items() if (read := below(reads, k))}
    # `?.` treats an empty map as it treats None, so a map must not become empty.
    return kept if len(kept) == len(value) else kept | {LEFT_OUT: ""}
