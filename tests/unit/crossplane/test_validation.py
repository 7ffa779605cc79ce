"""What the API server accepts of XRDs, Compositions and composed resources."""

import pytest

from tests.support.compositions import (
    API,
    actions,
    composed,
    composite,
    composition,
    messages,
    patch,
    patching,
    resource,
    xrd,
)
from tests.support.plans import plan_of

STEP = patching(resource("bucket"))


@pytest.mark.parametrize(
    ("old", "new", "field"),
    [
        (None, xrd(claim="Store", version="v2"), "claimNames"),
        (None, xrd(claim="Store", scope="Cluster"), "claimNames"),
        (None, xrd(version="v2", connectionSecretKeys=["url"]), "connectionSecretKeys"),
        (None, xrd(version="v2", scope="LegacyCluster"), "scope"),
        (None, xrd(names={"kind": "XStore", "plural": "XStores"}), "names.plural"),
        (xrd(), xrd(version="v2", scope="Namespaced"), "scope"),
        (xrd(version="v2", scope="Cluster"), xrd(version="v2"), "scope"),
        (xrd(claim="Store"), xrd(claim="Shop"), "claimNames"),
        (xrd(), xrd(group="other.example.org"), "group"),
        (None, composition(STEP, STEP), "pipeline[1].step"),
        (composition(STEP), composition(STEP, kind="XApp", name="xstore"), "compositeTypeRef"),
    ],
)
def test_crossplanes_own_rules_reject(old, new, field):
    plan = plan_of([new], old and [old])
    (change,) = plan.changes
    assert (change.action, plan.blocked) == ("rejected", True)
    assert f"spec.{field}: " in change.error


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (xrd(), xrd(claim="Store")),
        (xrd(), xrd(scope="LegacyCluster")),
        (xrd(version="v2"), xrd(version="v2", scope="Namespaced")),
        (xrd(), xrd(enforcedCompositionRef={"name": "one"})),
    ],
)
def test_adding_a_field_or_spelling_out_a_default_is_allowed(old, new):
    assert [change.action for change in plan_of([new], [old]).changes] == ["update"]


def test_a_rejected_composition_changes_no_composed_resource(edit):
    other = patching(resource("other"))
    plan = edit(
        [xrd(), composition(STEP), composite()], [xrd(), composition(other, other), composite()]
    )
    assert actions(plan) == {"bucket": "unchanged"}


def nested(mode, **site):
    zone = {"type": "object", "properties": {"zone": {"type": "string"}}}
    shelf = xrd("XShelf", spec={"type": "object", "properties": {"site": zone}})
    base = {"apiVersion": API, "kind": "XShelf"}
    entry = {"name": "shelf", "base": base, "patches": [patch("spec.site", "spec.site")]}
    outer = composition(resources=[entry]) if mode == "Resources" else composition(patching(entry))
    return [xrd(), shelf, outer, composition(STEP, kind="XShelf"), composite(site=site)]


def test_only_resources_mode_prunes_an_undeclared_field():
    plan = plan_of(nested("Resources", zone="a", tier="gold"))
    assert composed(plan)["shelf"].after["spec"]["site"] == {"zone": "a"}
    assert "spec.site.tier has no effect" in messages(plan, "no-effect")[0]
    assert actions(plan_of(nested("Pipeline", zone="a", tier="gold"))) == {"shelf": "rejected"}


def test_a_field_that_was_always_pruned_is_not_reported_again():
    plan = plan_of(*(nested("Resources", zone=zone, tier="gold") for zone in "ba"))
    assert [field.after for field in composed(plan)["shelf"].fields] == ["b"]
    assert not messages(plan, "no-effect")


def test_resources_mode_prunes_a_built_in_kind_and_keeps_string_data():
    base = {"apiVersion": "v1", "kind": "Secret", "stringData": {"a": "b"}, "typo": 1}
    entry = {"name": "secret", "base": base}
    change = composed(plan_of([xrd(), composition(resources=[entry]), composite()]))["secret"]
    assert (change.action, list(change.after["data"])) == ("create", ["a"])
    assert "typo" not in change.after
