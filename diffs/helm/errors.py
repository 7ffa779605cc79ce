"""Read helm's error text."""

import re
from typing import Final

from diffs.helm.chart import Chart
from diffs.helm.values import Stack
from diffs.model.paths import parse_pointer
from diffs.model.provenance import Cause

_LONGEST: Final = 600
_TEMPLATE: Final = re.compile(r"([\w.-]+(?:/charts/[\w.-]+)*/templates/[^\s:)]+)(?::(\d+))?")
_INVALID_VALUE: Final = re.compile(r"- at '(/[^']*)'")
# A password that starts with a star reads as an alias, and the file's values are then unknown.
_ANCHOR: Final = re.compile(r"unknown anchor '[^']*' referenced")
_NO_ANCHOR: Final = "an alias has no anchor; quote a value that starts with *"
_LEAD_IN: Final = re.compile(r"\A(execution error at \([^)]*\)|template): ")


def is_from_template(message: str) -> bool:
    return bool(_TEMPLATE.search(message))


def place_of(message: str, chart: Chart, values: Stack) -> Cause:
    """Find the template, or else the value, that helm objects to."""
    if template := _TEMPLATE.search(message):
        owner, name = chart.locate(template[1])
        if name in owner.files:
            return Cause(owner.display(name), int(template[2]) if template[2] else None)
    elif invalid := _INVALID_VALUE.search(message):
        path = parse_pointer(invalid[1], values.merged)
        if layer := values.setter(path):
            return layer.cause(path)
    return Cause(chart.shown)


def without_lead_in(message: str) -> str:
    return _ANCHOR.sub(_NO_ANCHOR, _LEAD_IN.sub("", message)).strip()


def shortened(message: str) -> str:
    """Fit a message on one line. Its secrets must be gone, since a cut one cannot be found."""
    text = " ".join(message.split()).removesuffix(".")
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST // 2]} … {text[-_LONGEST // 2 :]}"
