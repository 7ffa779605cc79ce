"""Recognise a values file whose name does not say what it is, such as envs/prod.yaml."""

import posixpath
import re
from collections.abc import Iterable
from typing import Final

from diffs.inputs.parts import Part
from diffs.load.helm_settings import HELM, is_test_fixture
from diffs.load.text import peek_text
from diffs.load.trees import Source

_TOP_KEY: Final = re.compile(r"(?m)^[\"']?([A-Za-z_][\w-]*)[\"']?:")


def looks_like_values(file: Source, key: str, parts: Iterable[Part]) -> bool:
    """Say whether most of a YAML file's top keys are values of a chart among the roots."""
    is_hidden = any(step.startswith(".") and step != ".." for step in key.split("/"))
    if is_hidden or is_test_fixture(key) or not key.endswith((".yaml", ".yml")):
        return False
    charts = [
        Source(part.side.tree, posixpath.join(part.path, "values.yaml"))
        for part in parts
        if part.renderer == HELM
    ]
    keys = _top_keys(file) if charts else set()
    is_object = {"apiVersion", "kind"} <= keys
    return not is_object and any(2 * len(keys & _top_keys(own)) > len(keys) for own in charts)


def _top_keys(file: Source) -> set[str]:
    tree, path = file.tree, file.path
    return set(_TOP_KEY.findall(peek_text(tree.peek(path)))) if tree.is_file(path) else set()
