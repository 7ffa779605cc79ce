"""Cases whose results were recorded from Go programs."""

import json

import pytest

from diffs.gotemplate.values import Int64
from tests.support.needs import SHARED
from tests.support.recorded import recorded


def cases(relative):
    """Return a parameter for each case in a JSON file: ours, then any third-party ones."""
    listed = []
    for path in (recorded(relative), SHARED / "corpus" / relative):
        if path.exists():
            listed += [case for case in json.loads(path.read_text()) if case not in listed]
    skip = pytest.mark.skip(f"../shared/corpus/{relative} is absent")
    found = [pytest.param(case, id=case.get("name", str(n))) for n, case in enumerate(listed)]
    return found or [pytest.param(None, marks=skip)]


def go_typed(value):
    """Numbers take their type from their spelling: 3 is an int64, and 3.0 a float64."""
    if isinstance(value, dict):
        return {key: go_typed(child) for key, child in value.items()}
    if isinstance(value, list):
        return [go_typed(item) for item in value]
    return Int64(value) if type(value) is int else value
