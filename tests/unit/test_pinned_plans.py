"""The demo examples keep their plans and digests. A digest that slips ends every open approval.

After an intended change, run `python -m tests.unit.test_pinned_plans` and read the diff.
"""

from pathlib import Path

import orjson
import pytest

from diffs.api import PlanInputs, build, open_upload, plan_to_json
from diffs.planning.planner import Planner
from tests.support.needs import REPOSITORY

EXAMPLES = REPOSITORY / "dashboard" / "demo" / "examples"
PINNED = Path(__file__).parent / "pinned"
KEY = b"a fixed key"
# As version 0.2.0 made them. These never change, whatever is done to the pinned plans.
RELEASED_DIGESTS = orjson.loads((PINNED / "digests.json").read_bytes())


def side_of(folder, root):
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    files = [(path.relative_to(folder).as_posix(), path.read_bytes()) for path in paths]
    return build(open_upload(files), root) if files else None


def plan_and_digests(name):
    root_file = EXAMPLES / name / "root.txt"
    root = root_file.read_text().strip() if root_file.exists() else None
    sides = (side_of(EXAMPLES / name / side, root) for side in ("desired", "base", "current"))
    planner = Planner(PlanInputs(*sides))
    parts = [planner.run()]
    return plan_to_json(planner.finish(parts)), planner.digests(parts, KEY)._asdict()


def as_lines(plan):
    """Give each change, risk and so on a line, so that a diff of the pinned file can be read."""
    entries = (
        {key: entry}
        for key, value in sorted(plan.items())
        for entry in (value if value and isinstance(value, list) else [value])
    )
    return [orjson.dumps(entry, option=orjson.OPT_SORT_KEYS).decode() for entry in entries]


@pytest.mark.parametrize("name", RELEASED_DIGESTS)
def test_an_example_keeps_its_plan_and_digests(name):
    plan, digests = plan_and_digests(name)
    assert digests == RELEASED_DIGESTS[name]
    assert as_lines(plan) == (PINNED / f"{name}.jsonl").read_text().splitlines()


if __name__ == "__main__":
    for example in RELEASED_DIGESTS:
        lines = as_lines(plan_and_digests(example)[0])
        (PINNED / f"{example}.jsonl").write_text("".join(f"{line}\n" for line in lines))
