"""Plant a secret in every text field of the model. A new field fails until it is handled."""

from dataclasses import fields, is_dataclass, replace
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

import pytest

from diffs.assess.redaction.redact import Redactor
from diffs.assess.redaction.text_fields import NAME_FIELDS
from diffs.model.findings import Findings
from diffs.model.paths import Path
from diffs.model.plan import Plan
from tests.support.objects import config_map, secret
from tests.support.plans import plan_of

RANDOM, WORDS = "zq7xkw2lr9tz", "correct-horse"


def filled(kind, text_for, name=""):
    """Build a value of a type, with a text in each place that can hold one."""
    origin, arguments = get_origin(kind), get_args(kind)
    if kind == Path:
        return ("spec", RANDOM)
    if kind in (str, Any):
        return text_for(name)
    if kind in (bool, int):
        return kind()
    if origin is Literal:
        return arguments[0]
    if origin in (Union, UnionType):
        return filled(arguments[0], text_for, name)
    if origin in (tuple, list):
        return origin([filled(arguments[0], text_for, name)])
    if origin is dict:
        return {"spec": text_for("")}
    if is_typeddict(kind):
        return {key: filled(inner, text_for) for key, inner in get_type_hints(kind).items()}
    assert is_dataclass(kind), f"Teach this test and scrub_fields what {name}: {kind} holds."
    return kind(**{f.name: filled(f.type, text_for, f.name) for f in fields(kind)})


def redacted(plan):
    findings = Findings(list(plan.changes), drift=list(plan.drift), secrets={RANDOM, WORDS})
    return Redactor(findings).plan(plan)


def test_a_random_secret_is_in_no_field():
    plan = filled(Plan, lambda _: f"a-{RANDOM}")
    assert repr(plan).count(RANDOM) > 80
    assert RANDOM not in repr(redacted(plan))


def test_a_secret_made_of_words_is_in_no_field_but_names():
    plan = filled(Plan, lambda name: "a" if name in NAME_FIELDS else f"a {WORDS}")
    assert WORDS not in repr(redacted(plan))


@pytest.mark.parametrize("field", ["address", "scope", "applied_by", "origin"])
def test_an_unchanged_object_is_scrubbed_too(field):
    plan = plan_of(config_map(), config_map())
    kind = next(f.type for f in fields(plan.changes[0]) if f.name == field)
    change = replace(plan.changes[0], **{field: filled(kind, lambda _: f"a-{RANDOM}")})
    assert RANDOM not in repr(redacted(replace(plan, changes=(change,))))


def test_addresses_that_lose_a_secret_stay_unique_and_linked():
    refused = [config_map(f"a-{RANDOM}{n}", a=1) for n in "12"]
    plan = plan_of([secret(one=f"{RANDOM}1", two=f"{RANDOM}2"), *refused])
    addresses = [change.address for change in plan.changes[1:]]
    assert addresses == ["ConfigMap/default/a-(sensitive)", "ConfigMap/default/a-(sensitive) (2)"]
    assert [d.address for d in plan.diagnostics if d.code == "rejected"] == addresses
