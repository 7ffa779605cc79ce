"""A plan made in several processes is the plan made in one."""

import os
import signal
from dataclasses import replace

import pytest

from diffs.api import PlanInputs, PlanOptions, make_plan
from diffs.model.errors import InputError
from diffs.planning.parallel import make_plan_in_parallel
from diffs.planning.planner import Planner
from diffs.report.document import dump, encode, plan_to_json
from tests.support.objects import config_map, secret
from tests.support.plans import inputs_of
from tests.unit.test_pinned_plans import EXAMPLES, side_of

# Earlier tests may have left threads in this process.
pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")


def many_objects():
    def side(word):
        copies = [config_map(f"c{n}", a=f"{word} hunter2-hunter2") for n in range(450)]
        return [*copies, secret(password="hunter2-hunter2")]

    return inputs_of(side("new"), side("old"))


def fleet():
    return PlanInputs(
        *(side_of(EXAMPLES / "10-cluster-api" / s, None) for s in ("desired", "base"))
    )


def in_parallel(inputs, processes):
    return dump(make_plan_in_parallel(inputs, PlanOptions(), lambda *_: None, processes))


@pytest.mark.parametrize("inputs", [many_objects, fleet])
@pytest.mark.parametrize("processes", [2, 7])
def test_the_json_is_the_same_on_any_number_of_cores(inputs, processes):
    assert in_parallel(inputs(), processes) == dump(make_plan(inputs()))


@pytest.mark.parametrize("count", [0, 1, 450])
def test_json_written_in_pieces_is_the_json_written_whole(count):
    plan = make_plan(many_objects())
    plan = replace(plan, changes=plan.changes[:count], headline='\n  "changes": [\u202e')
    assert dump(plan) == encode(plan_to_json(plan))


def test_the_work_of_a_killed_process_is_done_again(monkeypatch):
    expected, parent, run = dump(make_plan(many_objects())), os.getpid(), Planner.run

    def dying(*given):
        if os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)
        return run(*given)

    monkeypatch.setattr(Planner, "run", dying)
    assert in_parallel(many_objects(), 2) == expected


def test_an_error_in_another_process_is_raised(monkeypatch):
    run = Planner.run

    def failing(planner, shard, shards):
        if shard == 1:
            raise InputError("bad", "a.yaml", 3)
        return run(planner, shard, shards)

    monkeypatch.setattr(Planner, "run", failing)
    with pytest.raises(InputError, match=r"a\.yaml:3"):
        in_parallel(many_objects(), 2)
