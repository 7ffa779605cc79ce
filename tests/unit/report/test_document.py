import orjson
import pytest

from diffs.model.errors import InputError
from diffs.report.document import dump, plan_from_json, plan_to_json
from diffs.report.text import render_text
from tests.support.fleets import Fleet
from tests.support.objects import config_map
from tests.support.plans import plan_of
from tests.support.scopes import joined

USERS_DATA = ("before", "after", "patch", "details", "steps")


@pytest.fixture(scope="module")
def plan():
    fleet = Fleet("east", "west")
    base = fleet.objects()
    fleet.swap_worker_image("os:2")
    rolled = plan_of(fleet.objects(), base)
    return joined({"a": rolled, "b": rolled}, unread=("README.md",))


def rewritten(value, rewrite):
    if isinstance(value, dict):
        return rewrite(
            {k: v if k in USERS_DATA else rewritten(v, rewrite) for k, v in value.items()}
        )
    return [rewritten(item, rewrite) for item in value] if isinstance(value, list) else value


def test_keys_from_a_later_version_are_dropped(plan):
    later = rewritten(plan_to_json(plan), lambda entry: entry | {"new": 1})
    assert dump(plan_from_json(later)) == dump(plan)


def test_empty_keys_may_be_missing(plan):
    def without_empty(entry):
        return {k: v for k, v in entry.items() if v not in (None, [], {}) and v is not False}

    assert dump(plan_from_json(rewritten(plan_to_json(plan), without_empty))) == dump(plan)


def test_a_change_from_an_unknown_producer_can_be_shown():
    data = plan_to_json(plan_of(config_map(a="2"), config_map(a="1")))
    data["changes"][0]["origin"]["by"] = "kro"
    assert 'a: "2"' in render_text(plan_from_json(data))


@pytest.mark.parametrize("data", [{}, {"changes": [{"address": "a"}]}])
def test_a_plan_without_its_changes_is_refused(data):
    with pytest.raises(InputError, match="key"):
        plan_from_json({"format_version": 1} | data)


def test_invisible_characters_are_escaped_and_read_back():
    text = "é\u202e\U000e0041"
    encoded = dump(plan_of(config_map(a=text)))
    assert "é\\u202e\\udb40\\udc41" in encoded.decode()
    assert orjson.loads(encoded)["changes"][0]["after"]["data"]["a"] == text
