import itertools
import random

import pytest

from diffs.assess.narrowing import only_clusters
from diffs.assess.risks import BUILT_IN
from diffs.assess.risks.access import rbac_widened
from diffs.assess.summarise import summarise
from diffs.model.change import Change
from diffs.model.diagnostic import Diagnostic
from diffs.model.plan import Basis, Plan
from diffs.model.provenance import Origin
from diffs.model.review import Risk
from diffs.model.scopes import Scope
from tests.support.fleets import Fleet
from tests.support.objects import config_map, deployment, named
from tests.support.plans import plan_of
from tests.support.scopes import joined


def messages(plan):
    return [risk.message for risk in plan.risks]


def deleting(*names):
    return plan_of("", [named("v1", "PersistentVolumeClaim", name) for name in names])


@pytest.fixture(scope="module")
def rolled():
    fleet = Fleet("east", "west")
    base = fleet.objects()
    fleet.swap_worker_image("os:2")
    return plan_of(fleet.objects(), base)


class Freeze:
    def check(self, plan):
        yield Diagnostic("error", "freeze", "No changes on Fridays.")
        yield Risk("critical", "count", f"{len(plan.owners)} Clusters.", ())


def test_an_added_rule_blocks_the_plan_and_survives_narrowing(rolled):
    rules = (*BUILT_IN, Freeze())
    plan = summarise(rolled, rules=rules)
    assert plan.blocked
    assert plan.headline.endswith("it would not go through as it is")
    narrowed = only_clusters(plan, ["east"], rules)
    assert messages(narrowed) == ["1 Clusters.", "Replaces 4 machines in east."]
    assert [d.code for d in narrowed.diagnostics].count("freeze") == 1


def test_a_risk_names_the_scopes_that_it_holds_for():
    plan = joined({"dev": deleting("a", "b", "c"), "prod": deleting("a", "b")})
    assert [message.partition(";")[0] for message in messages(plan)] == [
        "In dev and prod: deletes 2 PersistentVolumeClaims each (default/a and default/b)",
        "In dev: deletes PersistentVolumeClaim default/c",
    ]
    assert [len(risk.addresses) for risk in plan.risks] == [4, 1]


def test_a_risk_in_many_scopes_stays_one_sentence():
    (message,) = messages(joined({f"s{n}": deleting(f"v{n}") for n in range(6)}))
    assert message.startswith(
        "In 6 scopes (s0, s1, s2 and 3 more): deletes 6 PersistentVolumeClaims "
        "(default/v0 in s0, default/v1 in s1 and 4 more)"
    )


def test_a_cluster_in_two_scopes_is_two_clusters(rolled):
    plan = joined({"dev": rolled, "prod": rolled}, Scope("idle", "untouched"))
    assert plan.headline == (
        "Replaces 16 machines in 4 of 4 clusters; touches 2 of 3 scopes (dev and prod)"
    )
    assert messages(only_clusters(plan, ["east"])) == [
        "Replaces 8 machines in 2 clusters (east in dev and east in prod)."
    ]
    narrowed = only_clusters(plan, ["prod::east"])
    assert messages(narrowed) == ["In prod: replaces 4 machines in east."]
    assert [plan.cluster_key(r)[::2] for r in narrowed.rollouts] == [("prod", "east")] * 2


def test_two_colons_in_a_name_are_not_taken_for_a_scope():
    plan = Plan(Basis(), scopes=(Scope("a"), Scope("a::b")))
    addresses = ("a::Role/system::x", "a::b::Role/r", "Role/system::x")
    assert list(map(plan.scope_of, addresses)) == ["a", "a::b", None]


def test_the_headline_names_failed_scopes_and_unread_files():
    same = plan_of(config_map(), config_map())
    assert joined({"a": same, "b": same}).headline == "No changes"
    assert joined({"a": same}, Scope("b", "failed"), unread=("x", "y")).headline == (
        "Touches 1 of 2 scopes (b); 1 scope could not be built (b); "
        "2 changed files were not read (x and y)"
    )
    assert summarise(Plan(Basis(), unread=("README.md",))).headline == (
        "No object differs, but 1 changed file was not read (README.md)"
    )


def test_a_label_that_changes_on_every_kind_is_one_repeat():
    def labelled(version):
        objects = [config_map(), deployment(), named("v1", "ServiceAccount", "s")]
        return [o | {"metadata": o["metadata"] | {"labels": {"v": version}}} for o in objects]

    (repeat,) = plan_of(labelled("2"), labelled("1")).repeats
    assert (repeat.kind, repeat.path, len(repeat.addresses)) == ("*", "metadata.labels.v", 3)


def test_missing_schemas_are_one_note_that_names_every_kind():
    things = [named("example.com/v1", kind, name) for kind in "ABCDE" for name in "xy"]
    plan = plan_of(things)
    twice = joined({"a": plan, "b": plan_of(named("example.com/v1", "F", "x"))})
    for summarised, kinds in ((plan, "ABCDE"), (twice, "ABCDEF")):
        (note,) = summarised.diagnostics
        assert note.code == "no-schema"
        assert [note.message.count(f"{k} in example.com/v1") for k in kinds] == [1] * len(kinds)


def test_a_risk_spells_out_a_direction_override():
    plan = plan_of("", named("example.com/v1", "Thing", "a\u202eb"))
    assert messages(plan) == ["Deletes Thing default/a\\u202eb."]


def widening(before, after):
    sides = {"before": {"rules": before}, "after": {"rules": after}}
    version = "rbac.authorization.k8s.io/v1"
    return rbac_widened(
        Change("r", version, "Role", "n", "r", "update", Origin(), "server", **sides)
    )


def rule(resources, verbs, groups=("",), names=()):
    lists = {"apiGroups": groups, "resources": resources, "verbs": verbs, "resourceNames": names}
    return {key: list(values) for key, values in lists.items()}


def test_a_role_with_millions_of_permissions_names_the_one_that_is_gained():
    resources, verbs, groups = ([f"{letter}{n}" for n in range(200)] for letter in "rvg")
    old = rule(resources, verbs, groups)
    assert widening([old], [old, rule(["secrets"], ["get"])]).ending == " to allow get secrets"
    assert widening([old], [rule(resources[::-1], verbs, groups)]) is None
    wider = [old, rule([*resources, "secrets"], ["v7"], groups)]
    assert widening([old], wider).ending == " to allow v7 secrets"


def test_a_role_that_is_too_large_to_compare_says_so():
    many = [f"x{n}" for n in range(600)]
    assert "too large to compare in full" in widening([], [rule(many, many)]).ending


def test_a_role_is_widened_exactly_when_it_gains_a_permission():
    rng = random.Random(1)

    def rules():
        return [
            rule(*(rng.sample("ab*", rng.randint(1, 2)) for _ in range(4)))
            for _ in range(rng.randint(1, 4))
        ]

    def permissions(role):
        return [p for entry in role for p in itertools.product(*entry.values())]

    for _ in range(300):
        old, new = rules(), rules()
        gained = {
            f"{wanted[2]} {wanted[1]}"
            for wanted in permissions(new)
            if not any(
                all(h in (w, "*") for h, w in zip(held, wanted, strict=True))
                for held in permissions(old)
            )
        }
        said = widening(old, new)
        assert bool(said) == bool(gained)
        assert not 0 < len(gained) < 5 or all(pair in said.ending for pair in gained)
