from fractions import Fraction

import pytest
import yaml

from diffs.merge import names
from diffs.merge.openapi import apply_defaults, prune, validate
from diffs.merge.quantity import canonical_quantity, parse_quantity
from tests.support.emulation import GADGET, against_base, emulator, example, said

NESTED = yaml.safe_load("""
type: object
properties:
  inner: {type: object, default: {}, properties: {n: {type: integer, default: 1}}}
  plain: {type: string}
  maybe: {type: string, nullable: true, default: x}
  free: {type: object, x-kubernetes-preserve-unknown-fields: true}
""")


def ruled(rule, schema="{x-kubernetes-preserve-unknown-fields: true}", **more):
    return yaml.safe_load(schema) | {"x-kubernetes-validations": [{"rule": rule, **more}]}


def test_defaults_nest_and_replace_only_nulls_that_are_not_allowed():
    assert apply_defaults({}, NESTED) == {"inner": {"n": 1}, "maybe": "x"}
    given = {"inner": None, "maybe": None}
    assert apply_defaults(given, NESTED) == {"inner": {"n": 1}, "maybe": None}
    assert NESTED["properties"]["inner"]["default"] == {}


def test_pruning():
    given = {"other": 1, "plain": None, "maybe": None, "free": {"a": {"b": None}}}
    assert prune(given, NESTED) == {"maybe": None, "free": {"a": {"b": None}}}


@pytest.mark.parametrize(
    ("schema", "good", "bad", "words"),
    [
        ("{type: integer}", 2.0, True, "must be of type integer"),
        ("{type: integer, format: int32}", 5, 2**31, "int32"),
        ("{x-kubernetes-int-or-string: true}", "a", 1.5, "must be of type"),
        ("{type: string}", "", None, "null"),
        ("{enum: [1]}", 1, True, "Unsupported value"),
        ("{minimum: 1, exclusiveMinimum: true}", 2, 1, "greater than 1"),
        ("{multipleOf: 0.1}", 0.3, 0.35, "multiple"),
        ("{maxLength: 2}", "éé", "abc", "Too long"),
        ("{pattern: '^[[:alpha:]]+\\z'}", "abc", "a1", "should match"),
        ("{pattern: '^(a+)+$'}", "aaa", "a" * 5000 + "!", "should match"),
        ("{format: date-time}", "2026-01-02T03:04:05Z", "2026-01-02", "date-time"),
        ("{format: cidr}", "10.0.0.1/8", "10.0.0.1", "cidr"),
        ("{format: duration}", "1h30m", "soon", "duration"),
        ("{required: [a], properties: {a: {}}}", {"a": 1}, {}, "a: Required value"),
        ("{properties: {a: {}}}", {"a": 1}, {"b": 1}, "b: field not declared"),
        ("{x-kubernetes-list-type: set}", [1, 2], [1, 1], "[1]: Duplicate"),
        ("{oneOf: [{minimum: 1}, {minimum: 5}]}", 2, 6, "oneOf"),
        ("{anyOf: [{type: string}, {type: integer}]}", 2, [], "anyOf"),
    ],
)
def test_keywords(schema, good, bad, words):
    schema = yaml.safe_load(schema)
    assert validate(good, schema).problems == []
    assert words in str(validate(bad, schema).problems[0])
    assert validate(bad, schema, bad, ratchet=True).problems == []


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        (ruled("self.a__dash__b > 1", "properties: {a-b: {}}"), {"a-b": 2}, {"a-b": 1}),
        (ruled("self.__namespace__ == 1", "properties: {namespace: {}}"), {"namespace": 1}, {}),
        (ruled("self / 2.0 > 1.0", "type: number"), 3, 2),
        (ruled("self > duration('1m')", "format: duration"), "2m", "59s"),
        (ruled("quantity(self).isLessThan(quantity('1Gi'))"), "1G", "much"),
        (ruled("isURL(self) && url(self).getScheme() == 'https'"), "https://a.example", "a"),
        (ruled("cidr('10.0.0.0/8').containsIP(self)"), "10.1.1.1", "11.1.1.1"),
        (ruled("self.isSorted() && self.sum() < 5"), [1, 2], [2, 1]),
        (ruled("sets.contains([1, 2], self)"), [1], [3]),
        (ruled("self.find('[0-9]+') == '12'"), "a12b", "ab"),
        (ruled("semver(self).isLessThan(semver('1.10.0'))"), "1.10.0-rc.1", "1.10.0+build"),
        (ruled("semver(self).compareTo(semver('1.0.0-rc.9')) == 1"), "1.0.0-rc.10", "1.0.0-rc.2"),
        (ruled("isSemver(self) && semver(self).minor() == 2"), "1.2.3", "v1.2.3"),
        (ruled("!format.dns1123Label().validate(self).hasValue()"), "web", "Web_"),
        (ruled("format.qualifiedName().validate(self) == optional.none()"), "a.io/b", "a b"),
        (ruled("oldSelf.hasValue() || self > 0", optionalOldSelf=True), 1, 0),
    ],
    ids=lambda value: value["x-kubernetes-validations"][0]["rule"] if "rule" in str(value) else "",
)
def test_rules(schema, good, bad):
    verdict = validate(good, schema)
    assert (verdict.problems, verdict.unevaluated) == ([], [])
    assert len(validate(bad, schema).problems) == 1


def test_a_transition_rule_needs_an_old_value_and_ignores_the_order_of_a_set():
    schema = ruled("self == oldSelf", "x-kubernetes-list-type: set")
    assert validate([1, 2], schema).problems == []
    assert validate([1, 2], schema, [2, 1]).problems == []
    assert "failed rule: self == oldSelf" in validate([1], schema, [2, 1]).problems[0].message


def test_a_rule_words_its_own_failure():
    more = {"messageExpression": "'not ' + string(self.n)", "fieldPath": ".n"}
    schema = ruled("self.n > 1", reason="FieldValueForbidden", **more)
    assert str(validate({"n": 1}, schema).problems[0]) == "n: Forbidden: not 1"


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        ("self.all(i, v, v != '')", "syntax or a function"),
        ("self.all(a, self.all(b, self.all(c, true)))", "too many steps"),
        ("lists.range(2000000000).size() > 0", "an operation"),
    ],
)
def test_a_rule_that_cannot_be_evaluated_is_reported_apart(rule, reason):
    verdict = validate(["a"] * 100, ruled(rule))
    assert verdict.problems == []
    assert reason in verdict.unevaluated[0].message


def test_an_unevaluated_rule_is_a_warning_on_the_object():
    version = {"name": "v1", "schema": {"openAPIV3Schema": ruled("[1].all(i, v, v > i)")}}
    emulate = emulator(crd={"spec": GADGET["spec"] | {"versions": [version]}})
    outcome = against_base(example("Gadget"), example("Gadget", "spec: {size: 4}"), emulate)
    assert outcome.error is None
    assert "all(i, v" in said(outcome, "rule-not-evaluated")


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        *[("1000m", "1"), (0.5, "500m"), ("1024Mi", "1Gi"), ("1.5Gi", "1536Mi"), ("0Gi", "0")],
        *[("0.1Gi", "107374182400m"), ("1000000", "1M"), ("1e3", "1e3"), ("12e4", "120e3")],
        *[("0.5Ki", "512"), ("-2000m", "-2"), ("1e-12", "1e-9"), ("9Ei", "9223372036854775807")],
        *[("1GB", None), ("1K", None), ("", None), (True, None), ("1e99999999", None)],
    ],
)
def test_quantities(given, stored):
    assert canonical_quantity(given) == stored
    assert (parse_quantity(given) is None) == (stored is None)


def test_a_quantity_is_exact():
    assert parse_quantity("0.1Ki") == Fraction(1024, 10)


@pytest.mark.parametrize(
    ("rule", "good", "bad"),
    [
        (names.dns_label, "a-1", ["", "A", "a.b", "a-", "a\n", "a" * 64]),
        (names.dns_subdomain, "a.b", ["a..b", "a_b", "a" * 254]),
        (names.qualified_name, "a.example/B_c", ["/a", "a/b/c", "A/b", "a/"]),
        (names.label_value, "", ["a b", "-a", "a" * 64]),
        (names.port_name, "http-2", ["80", "a--b", "a" * 16]),
        (names.data_key, ".env", ["..a", "a/b"]),
    ],
)
def test_names(rule, good, bad):
    assert rule(good) is None
    assert all(map(rule, bad))
