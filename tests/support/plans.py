"""Plans from YAML text, lists of objects, or paths."""

import json
from pathlib import Path

from diffs.inputs.builder import build
from diffs.load.sources import open_path, open_upload
from diffs.planning.planner import make_plan
from diffs.planning.request import PlanInputs, PlanOptions


def submission_of(given, name="desired.yaml"):
    """`given` is YAML text, an object, a list of objects, a path, or a list of paths."""
    if given is None:
        return None
    if isinstance(given, Path):
        given = [given]
    if isinstance(given, list) and given and isinstance(given[0], Path):
        return build(map(open_path, given))
    text = given if isinstance(given, str) else json.dumps(given, indent=1)
    return build(open_upload([(name, text.encode())]))


def inputs_of(desired, base=None, current=None, cluster=None):
    return PlanInputs(
        submission_of(desired),
        submission_of(base, "base.yaml"),
        submission_of(current, "current.yaml"),
        cluster,
    )


def plan_of(desired, base=None, current=None, cluster=None, **options):
    return make_plan(inputs_of(desired, base, current, cluster), PlanOptions(**options))
