"""An edit of anything that a Composition reads reaches its composites, or is said not to."""

import pytest

from diffs.model.values import UNKNOWN
from tests.support.compositions import (
    API,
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
    step,
    templating,
    verdicts,
    xrd,
)
from tests.support.plans import plan_of

ASK = """\
apiVersion: meta.gotemplating.fn.crossplane.io/v1alpha1
kind: ExtraResources
requirements:
  sites: {apiVersion: example.org/v1, kind: %s, %s}
"""
BUCKET = """\
---
apiVersion: cloud.example.org/v1
kind: Bucket
metadata: {annotations: {gotemplating.fn.crossplane.io/composition-resource-name: %s}}
spec: {forProvider: {zone: "%s"}}
"""
EACH = (
    '{{ range getExtraResources . "sites" }}\n'
    + BUCKET % ("{{ .resource.metadata.name }}", "{{ .resource.spec.zone }}")
    + "{{ end }}"
)
BY_NAME = templating(ASK % ("Site", "matchName: eu, namespace: ops") + EACH)
BY_LABEL = templating(ASK % ("Site", "matchLabels: {used: always}") + EACH)
REQUIRED = {"requirementName": "sites", "apiVersion": "example.org/v1", "kind": "Site"}
ZONED = patching(resource("db", patch("zone", "zone", kind="FromEnvironmentFieldPath")))


def site(name="eu", zone="a", namespace="ops", used="always"):
    metadata = {"name": name, "namespace": namespace, "labels": {"used": used}}
    identity = {"apiVersion": "example.org/v1", "kind": "Site", "metadata": metadata}
    return identity | {"spec": {"zone": zone}}


def requiring(**selector):
    return templating(EACH) | {"requirements": {"requiredResources": [REQUIRED | selector]}}


def platform(*steps):
    return [xrd(), composition(*steps), composite()]


@pytest.mark.parametrize(
    "asking",
    [
        BY_NAME,
        BY_LABEL,
        requiring(name="eu", namespace="ops"),
        templating(ASK % ('{{ print "Si" "te" }}', "matchLabels: {}") + EACH),
    ],
)
def test_an_edited_extra_resource_reaches_stored_composites(asking):
    current = converged([*platform(asking), site()])
    assert provider(composed(plan_of(site(zone="b"), current=current))["eu"]) == {"zone": "b"}
    assert not plan_of(site(), current=current).owners


def test_an_extra_resource_that_comes_or_goes_takes_its_composed_resource_along():
    current = converged([*platform(BY_LABEL), site(), site("us")])
    assert actions(plan_of(site("asia"), current=current))["asia"] == "create"
    assert actions(plan_of(site("us", used="never"), current=current))["us"] == "delete"
    gone = plan_of([], base=[site(), site("us")], current=current)
    assert (actions(gone), gone.blocked) == ({"eu": "delete", "us": "delete"}, False)


def test_an_object_that_nothing_asks_for_reaches_nothing():
    current = converged([*platform(BY_NAME), site()])
    assert verdicts(plan_of(site("us"), current=current)) == {"shop": "unaffected"}
    assert not plan_of(site() | {"kind": "Other"}, current=current).owners


def test_an_extra_resource_reaches_a_nested_composite():
    child = {"name": "child", "base": {"apiVersion": API, "kind": "XStore", "spec": {}}}
    app = [xrd("XApp"), composition(patching(child), kind="XApp"), composite(kind="XApp")]
    current = converged([xrd(), composition(BY_NAME), *app, site()])
    assert actions(plan_of(site(zone="b"), current=current)) == {"eu": "update"}


def test_a_template_from_the_environment_may_ask_for_anything():
    stored = config("site", text=BY_NAME["input"]["inline"]["template"])
    from_environment = step("go-templating", source="Environment", environment={"key": "text"})
    current = converged([*platform(environment("site"), from_environment), stored, site()])
    assert actions(plan_of(site(zone="b"), current=current)) == {"eu": "update"}


def test_an_edit_that_breaks_the_template_is_an_error(edit):
    strict = ASK % ("Site", "matchLabels: {}") + EACH.replace(".zone", ".zone | upper")
    shared = platform(templating(strict))
    assert messages(edit([*shared, site()], [*shared, site(zone=1)]), "composition-failed")


def test_what_an_unknown_function_asks_for_makes_its_composites_unknown():
    wanted = [{"kind": "Site", "apiVersion": "example.org/v1", "into": "sites"}]
    current = [*platform(step("extra-resources", spec={"extraResources": wanted})), site()]
    assert messages(plan_of(site(zone="b"), current=current), "unknown-function")
    assert not plan_of(site() | {"kind": "Other"}, current=current).blocked


def test_a_snapshot_without_the_composites_says_so():
    plan = plan_of(site(zone="b"), current=[xrd(), composition(BY_NAME), site()])
    assert "XStore" in messages(plan, "no-composites")[0]
    assert messages(plan_of(config("site", a=2), base=config("site", a=1)), "no-composites")


def test_compositions_that_may_not_be_listed_are_said_to_be_out_of_sight():
    gap = {"verb": "list", "group": "apiextensions.crossplane.io", "kind": "Composition"}
    gaps = {"apiVersion": "topoplan/v1", "kind": "Unreadable", "metadata": {"name": "gaps"}}
    current = [gaps | {"gaps": [gap]}, site(), config("site", a=1)]
    assert messages(plan_of(config("site", a=2), current=current), "unknown-composites")
    plain = plan_of(site(zone="b"), current=current)
    assert messages(plain, "no-composites")
    assert not plain.blocked


def test_required_resources_are_listed_in_their_namespace():
    asking = requiring(matchLabels={"used": "always"}, namespace="ops")
    plan = plan_of([*platform(asking), site(), site("us", namespace="elsewhere")])
    assert actions(plan) == {"eu": "create"}


def test_a_base_that_lacks_the_extra_resources_cannot_hide_their_deletion():
    kept = patching(resource("db"))
    plan = plan_of(platform(kept), base=platform(kept, BY_LABEL))
    assert "in the base revision" in messages(plan, "unknown-resources")[0]
    assert messages(plan_of(platform(BY_LABEL)[:2], base=platform(BY_LABEL)), "assumed")


def test_credentials_that_change_change_what_is_made_of_them(edit):
    def secret(name, key):
        identity = {"apiVersion": "v1", "kind": "Secret", "data": {"key": key}}
        return identity | {"metadata": {"name": name, "namespace": "ops"}}

    def using(name, key="YWFhYQ=="):
        text = BUCKET % ("db", "{{ (getCredentialData . `api`).key | toString | sha256sum }}")
        entry = {"name": "api", "secretRef": {"name": name, "namespace": "ops"}}
        return [*platform(templating(text) | {"credentials": [entry]}), secret(name, key)]

    assert not edit(using("one"), using("one")).has_changes
    for new in (using("two"), using("one", "YmJiYg==")):
        assert provider(composed(edit(using("one"), new))["db"]) == {"zone": UNKNOWN}


def test_a_composed_object_that_others_read_is_said_not_to_be_followed(edit):
    def network(zone):
        made = {"name": "made", "base": config("site", zone=zone)}
        return [xrd("XNet"), composition(patching(made), kind="XNet"), composite("net", "XNet")]

    reader = [xrd(), composition(environment("site"), ZONED)]
    plan = edit([*reader, *network("a")], [*reader, *network("b")])
    assert "xstore" in messages(plan, "not-followed")[0]
    assert not messages(edit(network("a"), network("b")), "not-followed")


@pytest.mark.parametrize("kind", ["XNet", "Net"])
def test_a_composite_whose_status_others_read_is_said_not_to_be_followed(edit, kind):
    def network(zone):
        export = patch("spec.forProvider.zone", "status.zone", kind="ToCompositeFieldPath")
        made = composition(patching(resource("vpc", export, zone=zone)), kind="XNet")
        return [xrd("XNet", claim="Net"), made, composite("net", "XNet")]

    reader = [xrd(), composition(templating(ASK % (kind, "matchName: net")))]
    plan = edit([*reader, *network("a")], [*reader, *network("b")])
    assert "xstore" in messages(plan, "not-followed")[0]


def test_an_edit_of_a_composed_resource_itself_is_warned_of():
    current = converged(platform(patching(resource("db", tier="hot"))))
    edited = resource("db", tier="cold")["base"] | {"metadata": {"name": "shop-00001"}}
    assert "XStore shop" in messages(plan_of(edited, current=current), "not-followed")[0]


def test_an_environment_config_reaches_a_manual_composite(edit):
    manual = composite(compositionUpdatePolicy="Manual")
    shared = [xrd(), composition(environment("site"), ZONED), manual]
    plan = edit([*shared, config("site", zone="a")], [*shared, config("site", zone="b")])
    assert provider(composed(plan)["db"]) == {"zone": "b"}


def test_an_environment_config_reaches_a_revision_whose_composition_no_longer_reads_it():
    old = composition(environment("site"), ZONED)
    current = converged([xrd(), old, config("site", zone="a"), composite()])
    pin = {"compositionUpdatePolicy": "Manual", "compositionRevisionRef": {"name": "xstore-1"}}
    current[3]["spec"] |= pin | {"compositionRef": {"name": "xstore"}}
    metadata = {"name": "xstore-1", "labels": {"crossplane.io/composition-name": "xstore"}}
    revision = old | {"kind": "CompositionRevision", "metadata": metadata}
    current[1:2] = [composition(patching(resource("db"))), revision]
    assert actions(plan_of(config("site", zone="b"), current=current)) == {"db": "update"}
    gone = plan_of([], base=revision, current=current)
    assert "which this plan deletes" in messages(gone, "composition-failed")[0]


@pytest.mark.parametrize("known", [[], [xrd(claim="Store")]])
def test_an_environment_config_may_reach_a_claim_whose_composition_is_not_found(known):
    shared = [*known, composite("shop", "Store", "team", compositionRef={"name": "elsewhere"})]
    plan = plan_of([*shared, config("site", a=2)], base=[*shared, config("site", a=1)])
    assert plan.has_unknowns


def test_deleting_a_function_makes_its_composites_fail():
    function = {"apiVersion": "pkg.crossplane.io/v1", "kind": "Function", "spec": {}}
    function["metadata"] = {"name": "function-patch-and-transform"}
    shared = platform(patching(resource("db")))
    plan = plan_of(shared, base=[*shared, function])
    assert "which this plan deletes" in messages(plan, "composition-failed")[0]


def test_a_plan_of_built_in_kinds_alone_reaches_stored_composites():
    asking = ASK.replace("example.org/v1", "v1") % ("ConfigMap", "matchLabels: {used: always}")
    old, new = (
        {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": site()["metadata"],
            "data": {"zone": z},
        }
        for z in "ab"
    )
    reading = templating(asking + EACH.replace(".spec.", ".data."))
    assert actions(plan_of(new, current=converged([*platform(reading), old]))) == {"eu": "update"}


def test_merging_an_unknown_map_into_a_known_one_cannot_hide_an_edit():
    def merging(field):
        status = f'(getComposedResource . "db").status.{field}'
        merge = f"{{{{ $all := dict }}}}{{{{ $_ := merge $all {status} }}}}"
        return platform(templating(merge + "\n" + BUCKET % ("db", "{{ len $all }}")))

    assert plan_of(merging("tags"), base=merging("labels")).has_unknowns


def test_a_fork_of_a_function_is_not_taken_for_it():
    fork = ZONED | {"functionRef": {"name": "function-conditional-patch-and-transform"}}
    assert messages(plan_of(platform(fork)), "unknown-function")
