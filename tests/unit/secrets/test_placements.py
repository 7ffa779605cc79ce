"""Manifests in which `@S@` is a secret, or a setting that must stay readable. Model-labelled."""

import json
from pathlib import Path

import pytest

from diffs.report.document import dump
from tests.support.leaks import every_format
from tests.support.plans import plan_of

TABLE = json.loads((Path(__file__).parent / "placements.json").read_text())
OLD, NEW = "Fake7qXm2Lr9Tz4Wb8Nc5Vd1Hs6Kj3Pg0Old", "Fake3wYn8Bq1Rv6Ud2Mk9Zf4Ct7Lx5Gh0New"


def plan_edit(manifest, old, new):
    plan = plan_of(manifest.replace("@S@", new), manifest.replace("@S@", old))
    assert plan.has_changes
    return plan


@pytest.mark.parametrize("name", TABLE["hidden"])
def test_a_secret_is_hidden(name):
    shown = every_format(plan_edit(TABLE["hidden"][name], OLD, NEW))
    assert [secret for secret in (OLD, NEW) if secret[4:-3] in shown] == []


@pytest.mark.parametrize("name", TABLE["shown"])
def test_a_setting_is_readable(name):
    row = TABLE["shown"][name]
    plan = plan_edit(row["manifest"], row["old"], row["new"])
    shown = dump(plan).decode()
    assert [value for value in (row["old"], row["new"]) if value not in shown] == []
    sides = [(field.before, field.after) for change in plan.changes for field in change.fields]
    assert "(sensitive)" not in str(sides)
