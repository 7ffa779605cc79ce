"""Cases whose results were recorded from Go programs."""

import json

import pytest

from diffs.gotemplate.values import Int64
from tests.support.needs import SHARED


def cases(relative):
    """One parameter for each case in a JSON file of the corpus, or one skip without the file."""
    path = SHARED / "corpus" / relative
    if not path.exists():
        return [
            pytest.param(None, marks=pytest.mark.skip(f"../shared/corpus/{relative} is absent"))
        ]
    listed = enumerate(json.loads(path.read_text()))
    return [pytest.param(case, id=case.get("name", str(number))) for number, case in listed]


def go_typed(value):
    """Numbers take their type from their spelling: 3 is an int64, and 3.0 a float64."""
    if isinstance(value, dict):
        return {key: go_typed(child) for key, child in value.items()}
    if isinstance(value, list):
        return [go_typed(item) for item in value]
    return Int64(value) if type(value) is int else value
