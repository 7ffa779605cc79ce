import re

import pytest

from diffs import api
from tests.support.needs import REPOSITORY

MANUAL = (REPOSITORY / "docs" / "python.md").read_text()
NAMES = """
BuildOptions EmulatedApply InputError Limits LiveCluster LockedError PatchHelper
PatchHelperFactory PatchOptions Plan PlanInputs PlanOptions RunError Runtime Schemas StalePlanError
StateNotFoundError StateNotSavedError TerraformerFactory TopoplanError TwoWayMerge
VariablesNotFoundError build build_sides connect make_plan open_path open_upload parse_rules
plan_from_json plan_to_json render_html render_markdown render_text
should_skip_immutability_checks
"""


def test_the_public_names_are_exactly_these():
    assert api.__all__ == NAMES.split()


def test_every_public_name_is_in_the_manual():
    assert [name for name in api.__all__ if not re.search(rf"[`(]{name}\b", MANUAL)] == []


@pytest.mark.parametrize(
    "example", re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL), ids=["plan", "helper"]
)
def test_the_examples_in_the_manual_hold(example, monkeypatch):
    assert "\nassert " in example
    monkeypatch.chdir(REPOSITORY)
    exec(example, {})
