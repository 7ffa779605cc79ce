"""Recognise a values file whose name does not say what it is, such as envs/prod.yaml."""

import posixpath
from collections.abc import Iterable, Sequence
from typing import Final

from diffs.inputs.registry import RENDERERS
from diffs.inputs.roots.parts import Part
from diffs.inputs.sides.side import Side
from diffs.load.helm.names import CHART_FILE, HELM, is_test_fixture
from diffs.load.text import peek_text
from diffs.load.trees import Source
from diffs.model.lazy_regex import lazy

_TOP_KEY: Final = lazy(r"(?m)^[\"']?([A-Za-z_][\w-]*)[\"']?:")
_DEPENDENCY: Final = lazy(r"(?m)^[ -]+(?:name|alias):\s*[\"']?([\w-]+)")


def possible_use(side: Side, path: str, parts: Sequence[Part]) -> str | None:
    """Say which root's renderer may be given a file that no root reads, and how to plan that."""
    # Once the user has named values files, the others are for other environments.
    if side.builds.options.charts.values.files:
        return None
    key = side.key(path)
    for name in sorted({part.renderer for part in parts if part.renderer}):
        advice = RENDERERS[name].may_also_read(key, side.builds)
        if name == HELM and _looks_like_values(Source(side.tree, path), key, parts):
            advice = "name it with --values"
        if advice:
            return f"may be passed to {name}. To plan that, {advice}"
    return None


def is_named_like_values(side: Side, key: str) -> bool:
    return bool(RENDERERS[HELM].may_also_read(key, side.builds))


def _looks_like_values(file: Source, key: str, parts: Iterable[Part]) -> bool:
    """Say whether most of a YAML file's top keys are values of a chart among the roots."""
    is_hidden = any(step.startswith(".") and step != ".." for step in key.split("/"))
    if is_hidden or is_test_fixture(key) or not key.endswith((".yaml", ".yml")):
        return False
    charts = [
        Source(part.side.tree, posixpath.join(part.path, "values.yaml"))
        for part in parts
        if part.is_chart
    ]
    keys = top_keys(file) if charts else set()
    is_object = {"apiVersion", "kind"} <= keys
    return not is_object and any(2 * len(keys & top_keys(own)) > len(keys) for own in charts)


def value_names(chart: Part) -> set[str]:
    """List the top keys that a chart's values may have: its defaults', and its dependencies'."""
    tree, file = chart.side.tree, posixpath.join(chart.path, CHART_FILE)
    dependencies = _DEPENDENCY.findall(peek_text(tree.peek(file))) if tree.is_file(file) else ()
    defaults = Source(tree, posixpath.join(chart.path, "values.yaml"))
    return {*top_keys(defaults), *dependencies, "global"}


def top_keys(file: Source) -> set[str]:
    tree, path = file.tree, file.path
    return set(_TOP_KEY.findall(peek_text(tree.peek(path)))) if tree.is_file(path) else set()
