"""Evaluate an ApplicationSet's generators into rows of parameters."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Final

from diffs.gitops.argo_cd import shapes
from diffs.gitops.argo_cd.clusters import LOCAL_NAME, LOCAL_SERVER, Cluster, find_clusters
from diffs.gitops.argo_cd.git_generator import git_rows
from diffs.gitops.argo_cd.rows import (
    CLUSTERS,
    PLACEHOLDER,
    Row,
    Run,
    placeholder,
    prefixed,
)
from diffs.gitops.argo_cd.selectors import Selector
from diffs.gitops.argo_cd.template_functions import normalize
from diffs.gitops.argo_cd.templates import flattened
from diffs.gotemplate import TemplateError
from diffs.load.documents import parse_documents
from diffs.load.excerpt import Excerpt
from diffs.load.helm.values import merge_values
from diffs.model.errors import InputError
from diffs.model.values import Json, Object, as_map, canonical

_SERVICES: Final = ("scmProvider", "pullRequest", "plugin", "clusterDecisionResource")
KINDS: Final = ("list", "clusters", "git", "matrix", "merge", *_SERVICES)
_DEEPEST: Final = 2
# What making one row costs, in the units of the templates' budget.
_ROW_COST: Final = 200


def kinds_of(generator: Excerpt) -> list[str]:
    return [kind for kind in KINDS if generator[kind].value is not None]


def rows_of(
    generator: Excerpt, kind: str, run: Run, depth: int = 0, vague: bool = False
) -> list[Row]:
    """With `vague`, a stand-in's placeholders were filled into the generator's text."""
    generator.check(shapes.GENERATOR, False, "a generator")
    written, selector = generator[kind], Selector(generator["selector"])
    if kind in ("matrix", "merge"):
        if depth >= _DEEPEST:
            raise written.error("matrix and merge generators can be nested only once")
        rows = (_matrix if kind == "matrix" else _merge)(written, run, depth + 1, vague)
    elif kind == "git":
        rows = git_rows(written, run, vague)
    elif kind == "list":
        rows = _list(written, run)
    elif kind == "clusters":
        rows = _clusters(written, run)
    else:
        gap = f"its {kind} generator asks a service, which topoplan does not do"
        rows = iter(
            [run.with_values(Row({}, (written.cause(),), frozenset({gap})), written["values"])]
        )
    found = run.syntax.budget.collect(rows, written)
    run.syntax.budget.spend(_ROW_COST * (len(found) + 1))
    if not selector.terms:
        return found
    return [
        row
        for row in found
        if (selector.may_match if row.gaps or vague else selector.matches)(flattened(row.params))
    ]


def _list(written: Excerpt, run: Run) -> Iterator[Row]:
    for element in written["elements"]:
        params = element.value
        if not run.syntax.is_go:
            params = {key: value for key, value in params.items() if key != "values"}
            params |= prefixed("values.", as_map(element["values"].value))
            if key := next((k for k, value in params.items() if not isinstance(value, str)), None):
                raise element.error(f"without goTemplate, {key} must be text; quote it")
        yield Row(params, (element.cause(),))
    text = written["elementsYaml"]
    try:
        documents = parse_documents(text.value or "", limits=run.repository.builds.limits)
    except InputError as error:
        raise text.error(f"elementsYaml: {error.cause}") from None
    elements = documents[0].value if documents else []
    if not (isinstance(elements, list) and all(isinstance(one, dict) for one in elements)):
        raise text.error("elementsYaml must be a list of maps")
    yield from (Row(element, (text.cause(),)) for element in elements)


def _clusters(written: Excerpt, run: Run) -> Iterator[Row]:
    clusters, selector = find_clusters(run.repository, run.namespace), Selector(written["selector"])
    run.files |= clusters.files
    run.syntax.budget.spend(5 * len(clusters.known))
    rows = [_cluster_row(one, run) for one in clusters.known if selector.matches(one.labels)]
    # A set that reads labels is meant for a Secret that describes the local cluster.
    expects_secret = not clusters.is_complete and "metadata" in str(run.references)
    if not (selector.terms or expects_secret or clusters.find({"server": LOCAL_SERVER})):
        local = {"name": LOCAL_NAME, "nameNormalized": LOCAL_NAME, "server": LOCAL_SERVER}
        rows.append(Row(local | {"project": ""}, (written.cause(),)))
    if not clusters.is_complete:
        name, server, labels = placeholder("name"), placeholder("server"), selector.implied_labels()
        row = _cluster_row(Cluster(name, f"https://{server}", "", labels), run)
        traits = tuple(f"{key}={value}" for key, value in labels.items())
        rows.append(Row(row.params, (written.cause(),), frozenset({CLUSTERS}), traits))
    rows = [run.with_values(row, written["values"]) for row in rows]
    if written["flatList"].value:
        gaps = frozenset(gap for row in rows for gap in row.gaps)
        rows = [Row({"clusters": list(map(run.params, rows))}, (written.cause(),), gaps)]
    return iter(rows)


def _cluster_row(cluster: Cluster, run: Run) -> Row:
    params: Object = {"name": cluster.name, "nameNormalized": normalize(cluster.name)}
    params |= {"server": cluster.server, "project": cluster.project}
    metadata = {"labels": cluster.labels, "annotations": cluster.annotations}
    if run.syntax.is_go:
        params["metadata"] = {key: pairs for key, pairs in metadata.items() if pairs}
    else:
        for key, pairs in metadata.items():
            params |= prefixed(f"metadata.{key}.", pairs)
    return Row(params, tuple(cluster.secret.explain(("metadata",))[:1]) if cluster.secret else ())


def _child_rows(child: Excerpt, run: Run, depth: int, vague: bool) -> list[Row]:
    kinds = kinds_of(child)
    if len(kinds) != 1:
        raise child.error("each entry of a matrix or merge takes exactly one generator")
    return rows_of(child, kinds[0], run, depth, vague)


def _matrix(written: Excerpt, run: Run, depth: int, vague: bool) -> Iterator[Row]:
    children = list(written["generators"])
    if len(children) != 2:
        raise written.error("a matrix takes exactly two generators")
    first, second = children
    has_templates = "{{" in str(second.value)
    evaluated: dict[tuple[bytes, bool], list[Row]] = {}
    for left in _child_rows(first, run, depth, vague):
        filled = _filled(second, run.params(left), run) if has_templates else second
        key = canonical(filled.value) if has_templates else b"", vague or bool(left.gaps)
        if key not in evaluated:
            evaluated[key] = _child_rows(filled, run, depth, key[1])
        for right in evaluated[key]:
            run.syntax.budget.spend(_ROW_COST)
            yield left.joined(right, _paired(left.params, right.params, written, run))


def _filled(generator: Excerpt, params: Object, run: Run) -> Excerpt:
    """Fill one row into a matrix's second generator. Its `values` may still need its own rows."""
    filled: Object = {}
    for kind, body in generator.value.items():
        values = as_map(body).get("values") if kind in ("git", "clusters", *_SERVICES) else None
        rest = {key: one for key, one in body.items() if key != "values"} if values else body
        filled[kind] = run.syntax.value(replace(generator[kind], value=rest), params)
        if isinstance(values, dict):
            early = {key: _if_known(text, params, run) for key, text in values.items()}
            filled[kind] = filled[kind] | {"values": early}
    return replace(generator, value=filled)


def _if_known(text: Json, params: Object, run: Run) -> Json:
    try:
        return run.syntax.strict().text(text, params) if isinstance(text, str) else text
    except TemplateError:
        return text


def _paired(left: Object, right: Object, matrix: Excerpt, run: Run) -> Object:
    if run.syntax.is_go:
        return merge_values(right, left)
    left, right = (
        side if all(type(one) is str for one in side.values()) else flattened(side)
        for side in (left, right)
    )
    if clash := next((key for key in right if left.get(key, right[key]) != right[key]), None):
        raise matrix.error(f"both generators of the matrix give {clash}, with different values")
    return left | right


def _merge(written: Excerpt, run: Run, depth: int, vague: bool) -> Iterator[Row]:
    children, keys = list(written["generators"]), written["mergeKeys"].value
    if len(children) < 2 or not keys:
        raise written.error("a merge takes mergeKeys and at least two generators")

    def key_of(row: Row) -> bytes:
        return canonical([row.params.get(key) for key in keys])

    def overridden(row: Row, other: Row) -> Row:
        is_deep = run.syntax.is_go
        return row.joined(
            other, merge_values(row.params, other.params) if is_deep else row.params | other.params
        )

    def may_meet(row: Row, other: Row) -> bool:
        pairs = ((row.params.get(key), other.params.get(key)) for key in keys)
        return all(a == b or None in (a, b) or PLACEHOLDER.search(f"{a} {b}") for a, b in pairs)

    rows: list[Row] = []
    variants: list[Row] = []
    for number, child in enumerate(children):
        found = _child_rows(child, run, depth, vague)
        real = {key_of(row): row for row in found if not row.gaps}
        unknown = [row for row in found if row.gaps]
        if len(real) + len(unknown) < len(found):
            raise child.error("two entries of this generator have the same mergeKeys")
        if number == 0:
            rows = found
            continue
        for index, row in enumerate(rows):
            if row.gaps:  # It stands for those that an entry overrides, and for all the others.
                run.syntax.budget.spend(_ROW_COST * len(found))
                variants += (overridden(row, other) for other in found if may_meet(row, other))
            elif other := real.get(key_of(row)):
                rows[index] = overridden(row, other)
            elif other := next((one for one in unknown if may_meet(row, one)), None):
                own = {key: row.params.get(key) for key in keys}
                rows[index] = overridden(row, replace(other, params=other.params | own))
    return iter([*rows, *variants])
