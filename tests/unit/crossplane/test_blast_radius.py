"""Which composites an edit reaches."""

import pytest

from diffs.planning.planner import Planner
from diffs.report.document import dump
from tests.support.compositions import (
    actions,
    composed,
    composite,
    composition,
    config,
    converged,
    environment,
    messages,
    patch,
    patching,
    provider,
    resource,
    verdicts,
    xrd,
)
from tests.support.plans import inputs_of, plan_of

OLD = composition(patching(resource("db", tier="hot")))
NEW = composition(patching(resource("db", tier="cold")))


def stored(objects, kind, name):
    return next(o for o in objects if (o["kind"], o["metadata"]["name"]) == (kind, name))


def parent_of(kind, *patches, name="child"):
    base = {"apiVersion": "platform.example.org/v1", "kind": kind, "spec": {}}
    return {"name": name, "base": base, "patches": list(patches)}


def test_a_composition_edit_reaches_every_composite_that_uses_it_and_no_other():
    other = composition(patching(resource("db")), name="other")
    users = {"a": "xstore", "b": "xstore", "c": "other"}
    composites = [composite(name, compositionRef={"name": used}) for name, used in users.items()]
    plan = plan_of(NEW, current=converged([xrd(), OLD, other, *composites]))
    assert verdicts(plan) == {"a": "changed", "b": "changed"}
    assert plan.summary["update"] == 3


def test_a_pinned_composite_is_listed_as_not_affected():
    current = converged([xrd(), OLD, composite("free"), composite("pinned")])
    pin = {"compositionUpdatePolicy": "Manual", "compositionRevisionRef": {"name": "xstore-1"}}
    stored(current, "XStore", "pinned")["spec"] |= pin
    plan = plan_of(NEW, current=current)
    assert verdicts(plan) == {"free": "changed", "pinned": "pinned"}
    assert composed(plan)["db"].origin.owner == "free"
    assert "xstore-1" in messages(plan, "pinned")[0]
    assert not plan.blocked


def test_a_manual_composite_in_a_base_stays_on_the_old_composition():
    manual = composite(compositionUpdatePolicy="Manual")
    plan = plan_of([xrd(), NEW, manual], base=[xrd(), OLD, manual])
    assert (verdicts(plan), actions(plan)) == ({"shop": "pinned"}, {})


def test_a_base_does_not_tell_what_an_absent_revision_made():
    pinned = composite(compositionUpdatePolicy="Manual", compositionRevisionRef={"name": "old"})
    base = [xrd(), OLD, pinned]
    assert verdicts(plan_of([xrd(), NEW, pinned], base=base)) == {"shop": "pinned"}
    assert messages(plan_of([xrd(), OLD, composite(size=1)], base=base), "unknown-revision")


def test_an_edited_pinned_composite_needs_its_revision():
    sized = composition(patching(resource("db", patch("spec.size", "size"))))
    pin = {"compositionUpdatePolicy": "Manual", "compositionRevisionRef": {"name": "xstore-1"}}
    current = converged([xrd(), sized, composite(size=1)])
    stored(current, "XStore", "shop")["spec"] |= pin
    desired = [NEW, composite(size=2, **pin)]
    assert messages(plan_of(desired, current=current), "unknown-revision")
    revision = sized | {"kind": "CompositionRevision", "metadata": {"name": "xstore-1"}}
    assert provider(composed(plan_of(desired, current=[*current, revision]))["db"]) == {"size": 2}


def test_a_revision_selector_holds_a_composite_back_until_the_labels_match():
    def channel(source, name):
        return source | {"metadata": source["metadata"] | {"labels": {"channel": name}}}

    stable = composite(compositionRevisionSelector={"matchLabels": {"channel": "stable"}})
    current = converged([xrd(), channel(OLD, "stable"), stable])
    assert verdicts(plan_of(channel(NEW, "beta"), current=current)) == {"shop": "pinned"}
    assert verdicts(plan_of(channel(NEW, "stable"), current=current)) == {"shop": "changed"}


def test_a_paused_composite_is_left_alone():
    current = converged([xrd(), OLD, composite()])
    stored(current, "XStore", "shop")["metadata"]["annotations"] = {"crossplane.io/paused": "true"}
    plan = plan_of(NEW, current=current)
    assert (verdicts(plan), actions(plan)) == ({"shop": "paused"}, {})


def test_an_environment_config_reaches_only_those_that_select_it():
    label = {"key": "site", "valueFromFieldPath": "spec.site"}
    selecting = environment({"type": "Selector", "selector": {"matchLabels": [label]}})
    read = patching(resource("db", patch("zone", "zone", kind="FromEnvironmentFieldPath")))
    sites = [config(site, {"site": site}, zone="1") for site in ("eu", "us")]
    composites = [composite(site, site=site) for site in ("eu", "us")]
    current = converged([xrd(), composition(selecting, read), *sites, *composites])
    plan = plan_of(config("eu", {"site": "eu"}, zone="2"), current=current)
    assert verdicts(plan) == {"eu": "changed", "us": "unaffected"}


def test_a_new_xrd_default_reaches_stored_composites_and_a_changed_one_does_not():
    def defaulting(**defaults):
        fields = {key: {"type": "string", "default": value} for key, value in defaults.items()}
        return xrd(spec={"type": "object", "properties": fields})

    reading = composition(patching(resource("db", patch("spec.a", "a"), patch("spec.b", "b"))))
    shop = composite()
    old = [defaulting(a="old"), reading, shop]
    plan = plan_of([defaulting(a="new", b="added"), reading, shop], base=old)
    assert provider(composed(plan)["db"]) == {"a": "old", "b": "added"}
    current = converged([*old[:2], composite(a="old")])
    plan = plan_of(defaulting(a="new", b="added"), current=current)
    assert provider(composed(plan)["db"]) == {"a": "old", "b": "added"}


def test_a_nested_composition_edit_reaches_the_nested_composite(edit):
    app = composition(patching(parent_of("XStore")), kind="XApp")
    shared = [xrd(), xrd("XApp"), app, composite(kind="XApp")]
    plan = edit([*shared, OLD], [*shared, NEW])
    assert actions(plan) == {"child": "unchanged", "db": "update"}
    assert composed(plan)["db"].origin.owner == composed(plan)["child"].name
    alone = plan_of(NEW, current=converged([*shared, OLD]))
    assert actions(alone) == {"db": "update"}


def test_removing_a_nested_composite_deletes_its_resources(edit):
    def app(*resources):
        outer = composition(patching(resource("own"), *resources), kind="XApp")
        return [xrd(), xrd("XApp"), OLD, outer, composite(kind="XApp")]

    plan = edit(app(parent_of("XStore")), app())
    assert actions(plan) == {"own": "unchanged", "child": "delete", "db": "delete"}


def test_a_composition_that_composes_itself_stops():
    endless = composition(patching(*(parent_of("XStore", name=name) for name in "abcd")))
    plan = plan_of([xrd(), endless, composite()])
    assert any("nested more than" in message for message in messages(plan, "composition-failed"))


def test_deleting_an_xrd_deletes_its_composites():
    current = converged([xrd(), OLD, composite()])
    plan = plan_of(OLD, base=[xrd(), OLD], current=current)
    assert [c.kind for c in plan.changes if c.action == "delete"][1:] == ["XStore", "Bucket"]


def test_deleting_a_composition_in_use_deletes_no_resource():
    plan = plan_of(xrd(), base=[xrd(), OLD], current=converged([xrd(), OLD, composite()]))
    assert (plan.blocked, actions(plan)) == (True, {})


def test_a_snapshot_without_the_resources_cannot_hide_a_deletion():
    both = composition(patching(resource("db", tier="hot"), resource("logs")))
    current = converged([xrd(), both, composite()])
    plan = plan_of(OLD, current=current[:-1])
    assert '"logs"' in messages(plan, "unknown-resources")[0]


def test_a_composition_without_composites_says_so_and_is_still_checked():
    assert messages(plan_of([xrd(), OLD]), "no-composites")
    broken = composition(patching(resource("db", {"type": "FromCompositeFieldPath"})))
    assert "patch at index 0" in messages(plan_of([xrd(), broken]), "composition-invalid")[0]


def test_a_unit_gives_the_same_findings_alone_as_after_the_others():
    def fleet(used, size):
        manual = composite("manual", compositionUpdatePolicy="Manual", size=size)
        return [xrd(), used, manual, composite("free"), manual | {"metadata": {"name": "last"}}]

    def planner():
        return Planner(inputs_of(fleet(NEW, 2), base=fleet(OLD, 1)))

    whole, count = planner(), planner().unit_count
    plan = whole.finish([whole.run()])
    assert verdicts(plan) == {"manual": "unaffected", "free": "changed", "last": "unaffected"}
    for parts in (
        [planner().run(shard, count) for shard in range(count)],
        [backwards.run(shard, count) for backwards in [planner()] for shard in range(count)[::-1]],
    ):
        assert dump(planner().finish(parts)) == dump(plan)


def test_an_edit_of_one_of_two_matching_compositions_is_unknown():
    shared = [xrd(), composition(patching(resource("db")), name="other"), composite()]
    assert messages(plan_of([*shared, NEW], base=[*shared, OLD]), "unknown-composition")
    assert not plan_of([*shared, OLD], base=[*shared, OLD]).has_changes


def test_a_composite_that_loses_its_composition_ref_selects_again():
    other = composition(patching(resource("queue")), name="other", labels={"for": "queues"})
    selector = {"compositionSelector": {"matchLabels": {"for": "queues"}}}

    def plan(**identity):
        shared = [xrd(claim="Store"), OLD, other]
        old = composite(compositionRef={"name": "xstore"}, **identity)
        return plan_of([*shared, composite(**selector, **identity)], base=[*shared, old])

    assert actions(plan()) == {"db": "delete", "queue": "create"}
    # A claim is given its composite's choice back.
    claimed = plan(kind="Store", namespace="team")
    assert actions(claimed) == {"db": "unchanged"}
    assert "compositionSelector" in messages(claimed, "no-effect")[0]


def test_the_xrds_default_revision_selector_holds_a_composite_back():
    stable = composition(patching(resource("db", tier="hot")), labels={"channel": "stable"})
    selecting = xrd(defaultCompositionRevisionSelector={"matchLabels": {"channel": "stable"}})
    plan = plan_of([selecting, NEW, composite()], base=[selecting, stable, composite()])
    assert verdicts(plan) == {"shop": "pinned"}


def paused(body):
    annotations = {"annotations": {"crossplane.io/paused": "true"}}
    return body | {"metadata": body["metadata"] | annotations}


def test_a_paused_claim_does_not_pause_its_composite():
    def site(used, size):
        return [xrd(claim="Store"), used, paused(composite("shop", "Store", "team", size=size))]

    plan = plan_of(site(NEW, 2), base=site(OLD, 1))
    assert actions(plan) == {"db": "update"}
    assert not [change for change in plan.changes if change.kind == "XStore"]


def test_resuming_a_composite_removes_what_was_dropped_while_it_was_paused():
    wide = composition(patching(resource("db", tier="hot", backups=7)))
    current = converged([xrd(), wide, composite()])
    current[1:3] = [OLD, paused(current[2])]
    plan = plan_of(composite(), base=paused(composite()), current=current)
    assert provider(composed(plan)["db"]) == {"tier": "hot"}


@pytest.mark.parametrize(
    "held", [paused(composite(a=1)), composite(a=1, compositionUpdatePolicy="Manual")]
)
def test_a_base_does_not_tell_what_a_held_composite_has_missed(held):
    plan = plan_of([xrd(), OLD, composite(a=1)], base=[xrd(), OLD, held])
    assert "edits that it missed" in messages(plan, "assumed")[0]


@pytest.mark.parametrize("snapshot", [False, True])
def test_deleting_an_xrd_deletes_its_nested_composites(snapshot):
    app = composition(patching(resource("own"), parent_of("XStore")), kind="XApp")
    old = [xrd(), OLD, xrd("XApp"), app, composite(kind="XApp")]
    if snapshot:
        plan = plan_of(old[1:4], base=old[:4], current=converged(old))
    else:
        plan = plan_of(old[1:], base=old)
    assert {role: actions(plan)[role] for role in ("child", "db")} == {
        "child": "delete",
        "db": "delete",
    }


def test_deleting_a_namespace_deletes_the_composites_in_it():
    team = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "team"}}
    composites = [composite(name, namespace=name) for name in ("team", "other")]
    current = [*converged([xrd(version="v2"), OLD, *composites]), team]
    plan = plan_of(OLD, base=[OLD, team], current=current)
    assert verdicts(plan) == {"team": "deleted"}
    assert composed(plan)["db"].details["external_resource"] == "destroyed"


def test_a_composed_claim_is_said_not_to_be_followed():
    def app(*resources):
        outer = composition(patching(resource("own"), *resources), kind="XApp")
        return [xrd(claim="Store"), xrd("XApp"), OLD, outer, composite(kind="XApp")]

    assert "claim" in messages(plan_of(app(), base=app(parent_of("Store"))), "not-followed")[0]


def test_a_composition_whose_composites_are_not_found_says_so_among_others():
    shared = [xrd(), xrd("XApp"), composition(patching(resource("own")), kind="XApp")]
    shared.append(composite(kind="XApp"))
    assert "XStore" in messages(plan_of([*shared, NEW], base=[*shared, OLD]), "no-composites")[0]


@pytest.mark.parametrize(("policy", "made"), [("Manual", "new"), ("Automatic", "stable")])
def test_a_revision_selector_counts_only_under_the_automatic_policy(policy, made):
    labels = {"crossplane.io/composition-name": "xstore", "channel": "stable"}
    revision = composition(patching(resource("stable")), name="xstore-1", labels=labels)
    current = [xrd(), composition(patching(resource("new")))]
    current.append(revision | {"kind": "CompositionRevision"})
    selector = {"matchLabels": {"channel": "stable"}}
    new = composite(compositionUpdatePolicy=policy, compositionRevisionSelector=selector)
    assert actions(plan_of([new], current=current)) == {made: "create"}
