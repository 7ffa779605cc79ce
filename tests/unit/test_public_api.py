import re

import pytest

from diffs import api
from tests.support.needs import REPOSITORY

MANUAL = (REPOSITORY / "docs" / "python.md").read_text()


def test_every_public_name_is_in_the_manual():
    assert [name for name in api.__all__ if not re.search(rf"[`(]{name}\b", MANUAL)] == []


@pytest.mark.parametrize(
    "example", re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL), ids=["plan", "helper"]
)
def test_the_examples_in_the_manual_hold(example, monkeypatch):
    assert "\nassert " in example
    monkeypatch.chdir(REPOSITORY)
    exec(example, {})
