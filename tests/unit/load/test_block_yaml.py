"""The quick reader may give up on anything, but must never disagree with libyaml."""

import random
from dataclasses import replace

import pytest
import yaml

from diffs.load.documents import parse_documents
from diffs.load.parsing.block_lines import line_in_block
from diffs.load.parsing.block_yaml import BlockReader
from diffs.load.parsing.scalars import KUBECTL
from diffs.load.parsing.yaml_builder import YamlBuilder
from diffs.load.parsing.yaml_positions import yaml_positions
from diffs.model.errors import LimitError
from diffs.model.limits import DEFAULT_LIMITS
from diffs.model.paths import leaves
from diffs.model.values import canonical
from diffs.report.yaml_lines import to_yaml
from tests.support.objects import config_map, deployment, env, random_value

PIECES = [
    *" -:#|\"'a1.\n\n\t",
    "  ",
    "- ",
    ": ",
    " #",
    "\n  ",
    "\n- ",
    "|-",
    "{}",
    "[]",
    "k: ",
    "...",
    "é",
    "../",
]
FIELDS = {"f:env": {'k:{"name":"a#b"}': {".": {}}, 'v:"x/y"': {}}}


def damaged(rng, text):
    for _ in range(rng.randrange(3)):
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice(["", *PIECES]) + text[at + rng.randrange(3) :]
    return text


def documents(rng, count):
    samples = [
        deployment(env=env(A="1", B="x y"), args=["-a", "b:c", "l1\n\n l2"]),
        config_map(f="a\n  b\n", g=""),
        FIELDS,
        [{"op": "add", "path": "../a", "value": {"b": ["x\n", {"c": 1}]}}, "d", {"e": []}],
        {"fieldsV1": [{"a": 1}, "b"]},
        {"m": [{"fieldsV1": FIELDS, "z": 1}, {"a": 1, "fieldsV1": {"f:a": {}, "b": "x\ny\n"}}]},
    ]
    for _ in range(count):
        value = rng.choice(
            [*samples, {"a": random_value(rng, 2)}, {"items": [{"a": ["x\n"], "b": {}}] * 2}]
        )
        text = (
            rng.choice([to_yaml, yaml.safe_dump])(value) if rng.random() < 0.1 else to_yaml(value)
        )
        yield damaged(rng, text)
        yield rng.choice(["a:", "a:", "- a:", "- "]) + "".join(
            rng.choices([*PIECES, "\nb:", "\n  c: ", "\n  - ", "\nfieldsV1:"], k=rng.randrange(9))
        )


def test_it_agrees_with_libyaml_or_gives_up():
    count, seed = 4000, 1
    quick, builder = BlockReader(KUBECTL, 200, share=True), YamlBuilder(KUBECTL, DEFAULT_LIMITS)
    accepted = 0
    for text in documents(random.Random(seed), count):
        if parsed := quick.read(text):
            accepted += 1
            expected = builder.build(text)
            assert (canonical(parsed.value), parsed.line) == (
                canonical(expected.value),
                expected.line,
            ), text
            assert not expected.duplicate_keys
            assert set(parsed.item_lines.values()) <= set(expected.item_lines.values())
    assert accepted > count / 3


@pytest.mark.parametrize("write", [yaml.safe_dump, to_yaml])
def test_it_reads_managed_fields(write):
    assert BlockReader(KUBECTL, 200).read(write(FIELDS)).value == FIELDS


def test_equal_managed_fields_are_read_once_and_still_count_toward_the_depth():
    text = to_yaml({"a": {"fieldsV1": FIELDS}, "b": {"fieldsV1": FIELDS}, "c": 1})
    value = BlockReader(KUBECTL, 200, share=True).read(text).value
    assert value["a"]["fieldsV1"] is value["b"]["fieldsV1"]
    for depth in range(3, 10):
        shared, plain = (BlockReader(KUBECTL, depth, share).read(text) for share in (True, False))
        assert (shared is None) == (plain is None)


@pytest.mark.parametrize(("text", "depth"), [("- a: 1\n", 1), ("- a: []\n", 2), ("a: {}\n", 1)])
def test_the_lowest_depth_limits_hold_too(text, depth):
    with pytest.raises(LimitError, match=f"deeper than {depth} levels"):
        parse_documents(text, limits=replace(DEFAULT_LIMITS, max_depth=depth))
    assert parse_documents(text, limits=replace(DEFAULT_LIMITS, max_depth=depth + 1))


def test_searching_the_text_finds_the_lines_that_libyaml_gives():
    rng, quick = random.Random(2), BlockReader(KUBECTL, 200)
    checked = 0
    for text in documents(rng, 1500):
        if parsed := quick.read(text):
            positions = yaml_positions(text)
            for path, _ in leaves(parsed.value):
                for end in range(1, len(path) + 1):
                    for asked in (path[:end], (*path[:end], rng.choice([0, 1, 7, "a", "name"]))):
                        checked += 1
                        assert line_in_block(text, asked) == positions.line_of(asked), (text, asked)
    assert checked > 10_000
