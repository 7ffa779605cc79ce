"""The quick reader may give up on anything, but must never disagree with libyaml."""

import random

import yaml

from diffs.load.block_yaml import BlockReader
from diffs.load.scalars import KUBECTL
from diffs.load.yaml_builder import YamlBuilder
from diffs.model.limits import DEFAULT_LIMITS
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
    ]
    for _ in range(count):
        value = rng.choice(
            [*samples, {"a": random_value(rng, 2)}, {"items": [{"a": ["x\n"], "b": {}}] * 2}]
        )
        text = (
            rng.choice([to_yaml, yaml.safe_dump])(value) if rng.random() < 0.1 else to_yaml(value)
        )
        yield damaged(rng, text)
        yield "a:" + "".join(
            rng.choices([*PIECES, "\nb:", "\n  c: ", "\n  - "], k=rng.randrange(9))
        )


def test_it_agrees_with_libyaml_or_gives_up():
    count, seed = 4000, 1
    quick, builder = BlockReader(KUBECTL, 200), YamlBuilder(KUBECTL, DEFAULT_LIMITS)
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


def test_it_reads_managed_fields():
    assert BlockReader(KUBECTL, 200).read(yaml.safe_dump(FIELDS)).value == FIELDS
