"""What an edit does to the resources that exist."""

import pytest
import yaml

from diffs.model.values import UNKNOWN
from tests.support.compositions import (
    actions,
    composed,
    composite,
    composition,
    config,
    converged,
    environment,
    fmt,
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

SHOP = composite(region="eu", size=3)
REGION = patch("spec.region", "region")


def store(*resources, xr=SHOP):
    return [xrd(), composition(patching(*resources)), xr]


def legacy(*resources, xr=SHOP):
    return [xrd(), composition(resources=list(resources)), xr]


def test_the_same_input_changes_nothing(edit):
    objects = store(resource("data", REGION), resource("logs"))
    plan = edit(objects, objects)
    assert actions(plan) == {"data": "unchanged", "logs": "unchanged"}
    assert not plan.has_changes


def test_resources_are_added_changed_and_removed(edit):
    old = store(resource("data", REGION, tier="hot"), resource("logs"), resource("same"))
    new = store(resource("data", REGION), resource("cache"), resource("same"))
    plan = edit(old, new)
    expected = {"data": "update", "logs": "delete", "cache": "create", "same": "unchanged"}
    assert actions(plan) == expected
    assert provider(composed(plan)["data"]) == {"region": "eu"}
    assert composed(plan)["cache"].name == "shop-xxxxx"
    assert {change.origin.owner for change in composed(plan).values()} == {"shop"}
    assert len({change.address for change in plan.changes}) == len(plan.changes)
    assert verdicts(plan) == {"shop": "changed"}
    assert not plan.blocked


@pytest.mark.parametrize(
    ("spec", "fate"),
    [
        ({}, "destroyed"),
        ({"deletionPolicy": "Orphan"}, "orphaned"),
        ({"managementPolicies": ["Observe", "Update"]}, "orphaned"),
        ({"managementPolicies": []}, "orphaned"),
        ({"managementPolicies": ["*"], "deletionPolicy": "Orphan"}, "orphaned"),
        ({"managementPolicies": ["Observe", "Delete"], "deletionPolicy": "Orphan"}, "destroyed"),
    ],
)
def test_a_deletion_tells_the_fate_of_the_external_resource(edit, spec, fate):
    plan = edit(store(resource("db", spec=spec), resource("kept")), store(resource("kept")))
    assert composed(plan)["db"].details["external_resource"] == fate


def test_a_renamed_key_deletes_and_creates_even_under_one_name(edit):
    named = patch("metadata.name", "metadata.name")
    plan = edit(store(resource("old", named)), store(resource("new", named)))
    assert actions(plan) == {"old": "delete", "new": "create"}


def test_a_new_kind_under_the_same_key_leaves_the_old_object(edit):
    plan = edit(store(resource("db")), store(resource("db", kind="Table")))
    assert actions(plan) == {"db": "create"}
    assert "Bucket is left behind" in messages(plan, "abandoned")[0]


def test_an_existing_resource_is_never_renamed(edit):
    old, new = (patch("spec.region", "metadata.name", fmt(f"{p}-%s")) for p in "ab")
    plan = edit(store(resource("db", old)), store(resource("db", new)))
    assert actions(plan) == {"db": "unchanged"}
    assert any("keeps its name" in message for message in messages(plan, "no-effect"))


def test_a_changed_external_name_is_flagged(edit):
    named = patch("spec.region", "metadata.annotations[crossplane.io/external-name]")
    old = store(resource("db", named))
    plan = edit(old, store(resource("db", named), xr=composite(region="us", size=3)))
    assert composed(plan)["db"].details["external_name"] == {"before": "eu", "after": "us"}
    assert messages(plan, "external-name")


def test_a_field_names_its_patch_source_file_and_line():
    old = store(resource("db", REGION))
    new = store(resource("db", REGION, patch("spec.size", "disks", fmt("%v"))))
    text = yaml.safe_dump_all(new)
    (field,) = composed(plan_of(text, base=old))["db"].fields
    by_patch, by_value = field.because
    assert (by_patch.patch, by_patch.source) == ("db.patches[1]", "spec.size")
    assert by_patch.file == "desired.yaml"
    assert text.splitlines()[by_patch.line - 1].strip() == "- fromFieldPath: spec.size"
    assert text.splitlines()[by_value.line - 1].strip() == "size: 3"


def test_a_typo_in_an_optional_source_is_noted_and_explains_the_lost_field(edit):
    old = store(resource("db", REGION, tier="hot"))
    plan = edit(old, store(resource("db", patch("spec.regoin", "region"), tier="hot")))
    (field,) = composed(plan)["db"].fields
    assert (field.op, field.because[0].source) == ("remove", "spec.regoin")
    (note,) = (d for d in plan.diagnostics if d.code == "patch-skipped")
    assert note.severity == "note"
    assert "spec.regoin" in note.message


def test_a_failing_patch_fails_only_its_composite_and_deletes_nothing(edit):
    mapped = patch("spec.region", "zone", {"type": "map", "map": {"eu": "eu-1"}})
    abroad = composite("abroad", region="us")
    old = [*store(resource("db"), resource("logs")), abroad]
    plan = edit(old, [*store(resource("db", REGION, mapped)), abroad])
    assert verdicts(plan) == {"shop": "changed", "abroad": "error"}
    assert {change.origin.owner for change in composed(plan).values()} == {"shop"}
    (message,) = messages(plan, "composition-failed")
    assert 'resource "db", patch at index 1' in message
    assert plan.has_errors


def test_an_unknown_function_is_named_and_deletes_nothing(edit):
    new = [xrd(), composition(patching(resource("db")), step("cue")), SHOP]
    plan = edit(store(resource("db"), resource("logs")), new)
    assert actions(plan) == {}
    assert "function-cue" in messages(plan, "unknown-function")[0]
    assert plan.blocked
    assert not plan.has_errors


def test_an_unknown_function_does_not_block_a_plan_that_leaves_it_alone():
    objects = [xrd(), composition(step("cue")), SHOP]
    for baseline in ("base", "current"):
        assert not plan_of(objects, **{baseline: objects}).has_changes


def test_a_function_is_known_by_its_package():
    def installed(package):
        renamed = patching(resource("db")) | {"functionRef": {"name": "function-main"}}
        function = {
            "apiVersion": "pkg.crossplane.io/v1",
            "kind": "Function",
            "metadata": {"name": "function-main"},
            "spec": {"package": f"registry.example.org/contrib/{package}:v1"},
        }
        return plan_of([xrd(), composition(renamed), function, SHOP])

    assert actions(installed("function-patch-and-transform")) == {"db": "create"}
    assert installed("function-python").has_unknowns


def test_an_environment_config_edit_reaches_the_resource(edit):
    read = patch("network.cidr", "cidr", kind="FromEnvironmentFieldPath")
    shared = [xrd(), composition(environment("site"), patching(resource("db", read))), SHOP]
    old, new = (config("site", network={"cidr": cidr}) for cidr in ("10.0.0.0/8", "10.1.0.0/16"))
    (field,) = composed(edit([*shared, old], [*shared, new]))["db"].fields
    assert field.after == "10.1.0.0/16"
    assert field.because[1].source == "EnvironmentConfig/site data.network.cidr"


def test_one_unknown_value_replacing_another_is_a_change():
    def wired(source):
        out = patch(source, "status.id", kind="ToCompositeFieldPath")
        return store(resource("net", out), resource("db", patch("status.id", "net")))

    plan = plan_of(wired("status.atProvider.arn"), base=wired("status.atProvider.id"))
    (field,) = composed(plan)["db"].fields
    assert (field.before, field.after) == (UNKNOWN, UNKNOWN)


def test_observed_status_feeds_the_patches_until_they_settle():
    out = patch("status.atProvider.id", "status.id", kind="ToCompositeFieldPath")
    current = converged(
        store(resource("net"), resource("db")), {"net": {"atProvider": {"id": "n1"}}}
    )
    plan = plan_of(
        store(resource("net", out), resource("db", patch("status.id", "net")))[:2], current=current
    )
    assert provider(composed(plan)["db"]) == {"net": "n1"}
    assert not messages(plan, "patch-skipped")


def test_a_status_field_that_is_no_longer_written_is_dropped(edit):
    def wired(target):
        out = patch("spec.forProvider.id", target, kind="ToCompositeFieldPath")
        return store(resource("net", out, id="n1"), resource("db", patch("status.id", "net"), a=1))

    old = wired("status.id")
    old[2] = SHOP | {"status": {"id": "n1"}}
    assert provider(composed(edit(old, wired("status.netId")))["db"]) == {"a": 1}


def test_legacy_mode_never_removes_a_field(edit):
    plan = edit(legacy(resource("db", a=1, b=2)), legacy(resource("db", a=5)))
    assert provider(composed(plan)["db"]) == {"a": 5, "b": 2}
    assert any("spec.forProvider.b" in message for message in messages(plan, "no-effect"))


def test_legacy_mode_leaves_a_resource_whose_patch_fails(edit):
    broken = patch("spec.size", "size", {"type": "map", "map": {"3": "s"}})
    old = legacy(resource("db", a=1), resource("logs", a=1))
    plan = edit(old, legacy(resource("db", broken, a=2), resource("logs", a=2)))
    assert actions(plan) == {"logs": "update"}
    assert 'esource "db", patch at index 0' in messages(plan, "patch-failed")[0]


def test_legacy_appended_items_outlive_their_source(edit):
    appended = patch("spec.tags", "tags", mergeOptions={"appendSlice": True})
    old, new = (legacy(resource("db", appended), xr=composite(tags=[tag])) for tag in "ab")
    assert provider(composed(edit(old, new))["db"]) == {"tags": ["a", "b"]}


def test_legacy_keep_map_values_says_that_an_edit_has_no_effect(edit):
    kept = patch("spec.tags", "tags", mergeOptions={"keepMapValues": True})
    old, new, more = (
        legacy(resource("db", kept), xr=composite(tags=tags))
        for tags in ({"team": "a"}, {"team": "b"}, {"team": "a", "tier": "hot"})
    )
    plan = edit(old, new)
    assert actions(plan) == {"db": "unchanged"}
    assert "keepMapValues" in messages(plan, "no-effect")[0]
    assert not messages(edit(old, more), "no-effect")


def test_legacy_resources_without_names_pair_by_position():
    def unnamed(*tiers):
        return legacy(*({"base": resource("", tier=tier)["base"]} for tier in tiers))

    plan = plan_of(unnamed("a", "c", "d"), base=unnamed("a", "b"))
    made = [change.action for change in plan.changes if change.origin.by == "crossplane"]
    assert made == ["unchanged", "update", "create"]


def test_moving_to_a_pipeline_changes_how_numbers_are_formatted(edit):
    sized = resource("db", patch("spec.size", "disk", fmt("%dGi")))
    (field,) = composed(edit(legacy(sized), store(sized)))["db"].fields
    assert (field.before, field.after) == ("3Gi", "%!d(float64=3)Gi")


def test_a_template_edit_names_its_line(edit):
    def templated(suffix):
        text = f"""\
apiVersion: cloud.example.org/v1
kind: Bucket
metadata:
  annotations:
    {{{{ setResourceNameAnnotation "db" }}}}
spec:
  forProvider:
    zone: {{{{ .observed.composite.resource.spec.region }}}}-{suffix}
"""
        return [xrd(), composition(templating(text)), SHOP]

    (field,) = composed(edit(templated("a"), templated("b")))["db"].fields
    assert field.after == "eu-b"
    assert (field.because[0].patch, field.because[0].source) == (
        "go-templating, template line 8",
        "spec.region",
    )


def test_deleting_a_composite_deletes_what_it_has():
    old = store(resource("db"), resource("logs", spec={"deletionPolicy": "Orphan"}))
    for current in (None, converged(old)):
        plan = plan_of(old[:2], base=old, current=current)
        fates = {role: c.details["external_resource"] for role, c in composed(plan).items()}
        assert fates == {"db": "destroyed", "logs": "orphaned"}
        assert verdicts(plan) == {"shop": "deleted"}


def test_deleting_a_managed_resource_tells_its_fate_too():
    bucket = resource("db")["base"] | {"metadata": {"name": "lone"}}
    (change,) = (c for c in plan_of([xrd()], base=[xrd(), bucket]).changes if c.kind == "Bucket")
    assert (change.action, change.details) == ("delete", {"external_resource": "destroyed"})
