import json
import random
from dataclasses import replace

import pytest

from diffs.compare.fields import field_changes
from diffs.model.change import Change
from diffs.model.paths import describe
from diffs.model.provenance import Origin
from diffs.model.values import SENSITIVE
from diffs.report import matching
from diffs.report.line_diff import diff_rows, hunks, unified
from diffs.report.yaml_lines import to_yaml


def change_of(before, after):
    change = Change("a", "v1", "Thing", None, "a", "update", Origin(), "emulated")
    change.before, change.after = before, after
    if before and after:
        change.fields = field_changes(before, after, embedded_json=True)
    return change


def edits(change):
    """The changed lines as `diff -u` would list them, with `<` and `>` for a move."""
    moves = {"-": "<", "+": ">"}
    return [
        (moves[sign] if row.kind == "moved" else sign)
        + (row.before if sign == "-" else row.after).text.strip()
        for sign, row in unified(diff_rows(change))
        if sign != " "
    ]


def env(**values):
    return {"env": [{"name": name, "value": value} for name, value in values.items()]}


def test_an_inserted_item_does_not_borrow_its_neighbours_lines():
    change = change_of(env(A="x", C="x"), env(A="x", B="x", C="x"))
    assert edits(change) == ["+- name: B", "+value: x"]


def test_a_value_is_paired_with_its_own_field_not_with_equal_text_elsewhere():
    change = change_of(env(A="one"), env(A="two", B="one"))
    assert edits(change) == ["-value: one", "+value: two", "+- name: B", "+value: one"]


def test_a_reorder_is_a_move_and_an_edit_inside_it_still_shows():
    change = change_of(env(A="a", B="b", C="c"), env(B="b", C="c", A="z"))
    assert edits(change) == ["<- name: A", "-value: a", ">- name: A", "+value: z"]


@pytest.mark.parametrize(("newline", "suffix"), [("\n", ""), ("\r\n", "\\r\\n")])
def test_a_file_in_a_config_map_gets_a_line_diff(newline, suffix):
    lines = [f"key{n} = {n}" for n in range(40)]
    before = {"data": {"app.conf": newline.join(lines)}}
    lines[20] = "key20 = twenty"
    change = change_of(before, {"data": {"app.conf": newline.join(lines)}})
    assert edits(change) == [f"-key20 = 20{suffix}", f"+key20 = twenty{suffix}"]
    assert [describe(hunk.path) for hunk in hunks(diff_rows(change))] == ['data["app.conf"]']


def test_one_line_json_is_spread_over_lines():
    before, after = ({"policy": json.dumps({"Effect": "Allow", "Action": a})} for a in "xy")
    change = change_of(before, after)
    assert edits(change) == ['-"Action": "x",', '+"Action": "y",']
    assert "\n" not in change.before["policy"]


def test_a_hidden_value_that_changed_is_marked_and_its_unchanged_neighbour_is_not():
    change = change_of({"data": {"a": "1", "b": "1"}}, {"data": {"a": "1", "b": "2"}})
    change.before = change.after = {"data": {"a": SENSITIVE, "b": SENSITIVE}}
    change.fields = tuple(replace(f, before=SENSITIVE, after=SENSITIVE) for f in change.fields)
    assert edits(change) == ["-b: (sensitive)", "+b: (sensitive)"]


def test_a_key_added_within_a_hidden_value_is_marked_beside_a_visible_change():
    change = change_of({"keys": {"a": 1}, "v": 1}, {"keys": {"a": 1, "b": 2}, "v": 2})
    change.before, change.after = ({"keys": SENSITIVE, "v": n} for n in (1, 2))
    added, visible = change.fields
    change.fields = (replace(added, path=("keys",), after=SENSITIVE, after_at=("keys",)), visible)
    assert edits(change) == ["-keys: (sensitive)", "-v: 1", "+keys: (sensitive)", "+v: 2"]


def test_distant_changes_are_separate_hunks_headed_by_their_fields():
    before = env(**{f"V{n}": "old" for n in range(20)})
    after = env(**{f"V{n}": "new" if n in (2, 17) else "old" for n in range(20)})
    found = hunks(diff_rows(change_of(before, after)))
    assert [describe(hunk.path) for hunk in found] == ["env[name=V2].value", "env[name=V17].value"]
    assert [hunk.stop - hunk.start for hunk in found] == [7, 7]


def test_a_diff_too_long_to_match_at_once_is_still_exact(monkeypatch):
    monkeypatch.setattr(matching, "_MAX_PAIRS", 400)
    before = {f"k{n:03}": n for n in range(300)}
    after = {key: value for key, value in before.items() if value != 7} | {"k250": "x"}
    assert edits(change_of(before, after)) == ["-k007: 7", "-k250: 250", "+k250: x"]


def random_value(rng, depth=3):
    kind = rng.randrange(4) if depth else 0
    if kind == 1:
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    if kind > 1:
        return {key: random_value(rng, depth - 1) for key in rng.sample(["name", "a", "b"], 2)}
    return rng.choice(["a", "b", 1, True, None, "x\ny\n", "x\n", ""])


@pytest.mark.parametrize("max_pairs", [12, 10**6])
def test_rows_hold_both_sides_whole_and_show_a_change_exactly_when_there_is_one(
    monkeypatch, max_pairs
):
    monkeypatch.setattr(matching, "_MAX_PAIRS", max_pairs)
    rng = random.Random(9)
    for _ in range(400):
        before = {key: random_value(rng) for key in "xyz"}
        after = {key: rng.choice([value, random_value(rng)]) for key, value in before.items()}
        if isinstance(after["x"], list):
            after["x"] = rng.sample(after["x"], len(after["x"]))
        change = change_of(before, after)
        rows = diff_rows(change)
        assert [r.before.text for r in rows if r.before] == to_yaml(before).split("\n")[:-1]
        assert [r.after.text for r in rows if r.after] == to_yaml(after).split("\n")[:-1]
        assert bool(hunks(rows)) == bool(change.fields)
        assert all(r.before.text == r.after.text for r in rows if r.kind == "same")
