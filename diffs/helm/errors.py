"""Turn helm's error text into an error that names a file and a line."""

import re
from typing import Final

from diffs.helm.chart import Chart
from diffs.helm.values import Stack
from diffs.model.errors import InputError
from diffs.model.paths import parse_pointer
from diffs.model.provenance import Cause

_LONGEST: Final = 600
_TEMPLATE: Final = re.compile(r"([\w.-]+(?:/charts/[\w.-]+)*/templates/[^\s:)]+)(?::(\d+))?")
_INVALID_VALUE: Final = re.compile(r"- at '(/[^']*)'")
_LEAD_IN: Final = re.compile(r"\A(execution error at \([^)]*\)|template): ")


def is_from_template(message: str) -> bool:
    return bool(_TEMPLATE.search(message))


def located(message: str, chart: Chart, values: Stack, kind: type[InputError]) -> InputError:
    """`message` must be free of secrets."""
    where = Cause(chart.shown)
    if template := _TEMPLATE.search(message):
        owner, name = chart.locate(template[1])
        where = Cause(owner.display(name), int(template[2]) if template[2] else None)
    elif invalid := _INVALID_VALUE.search(message):
        path = parse_pointer(invalid[1], values.merged)
        if layer := values.setter(path):
            where = layer.cause(path)
    text = _LEAD_IN.sub("", " ".join(message.split())).removesuffix(".")
    text = text if len(text) <= _LONGEST else f"{text[: _LONGEST // 2]} … {text[-_LONGEST // 2 :]}"
    return kind(f"helm: {text}", where.file, where.line)
