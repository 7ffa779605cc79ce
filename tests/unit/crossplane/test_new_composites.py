"""Claims, selection, and values that are known only after apply."""

import pytest

from diffs.model.errors import InputError
from diffs.model.values import UNKNOWN
from diffs.planning.planner import render_generated
from tests.support.compositions import (
    actions,
    composed,
    composite,
    composition,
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
from tests.support.plans import inputs_of, plan_of

CLAIMED = xrd(claim="Store")
SIZED = composition(patching(resource("db", patch("spec.size", "size"))))
NET = resource("net", patch("status.atProvider.id", "status.net", kind="ToCompositeFieldPath"))
BUCKET = """\
---
apiVersion: cloud.example.org/v1
kind: Bucket
metadata: {annotations: {gotemplating.fn.crossplane.io/composition-resource-name: %s}}
spec:
  forProvider:
    %s
"""


def claim(namespace="team", **spec):
    return composite("orders", "Store", namespace, **spec)


def test_a_claim_makes_a_composite_and_labels_its_resources():
    plan = plan_of([CLAIMED, SIZED, claim(size=1)])
    (xr,) = (change for change in plan.changes if change.kind == "XStore")
    assert (xr.action, xr.name, xr.namespace) == ("create", "orders-xxxxx", None)
    assert xr.after["spec"]["claimRef"]["namespace"] == "team"
    assert composed(plan)["db"].after["metadata"]["labels"] == {
        "crossplane.io/composite": "orders-xxxxx",
        "crossplane.io/claim-name": "orders",
        "crossplane.io/claim-namespace": "team",
    }


def test_claims_of_one_name_in_two_namespaces_do_not_collide():
    plan = plan_of([CLAIMED, SIZED, claim("a"), claim("b")])
    addresses = [change.address for change in plan.changes if change.kind == "Bucket"]
    assert [address.partition("@")[2] for address in addresses] == [
        "Store/a/orders/db",
        "Store/b/orders/db",
    ]


def bound_snapshot():
    labels = {"crossplane.io/claim-name": "orders", "crossplane.io/claim-namespace": "team"}
    reference = {"apiVersion": claim()["apiVersion"], "kind": "Store", "name": "orders"}
    xr = composite("orders-7", size=1, claimRef=reference | {"namespace": "team"})
    xr["metadata"]["labels"] = labels
    bound = claim(size=1, resourceRef=reference | {"kind": "XStore", "name": "orders-7"})
    return [*converged([CLAIMED, SIZED, xr]), bound]


@pytest.mark.parametrize("baseline", ["base", "current"])
def test_a_claim_edit_passes_through_its_composite(baseline):
    old = [CLAIMED, SIZED, claim(size=1)] if baseline == "base" else bound_snapshot()
    plan = plan_of([CLAIMED, SIZED, claim(size=2)], **{baseline: old})
    changed = {c.kind: [f.path[-1] for f in c.fields] for c in plan.changes if c.has_changes}
    assert changed == {"Store": ["size"], "XStore": ["size"], "Bucket": ["size"]}
    assert not plan_of([CLAIMED, SIZED, claim(size=1)], **{baseline: old}).has_changes


def test_a_bound_composite_is_planned_once_when_its_claim_and_composition_change():
    edited = composition(patching(resource("db", patch("spec.size", "disks"))))
    plan = plan_of([edited, claim(size=2)], current=bound_snapshot())
    assert provider(composed(plan)["db"]) == {"disks": 2}


def test_deleting_a_claim_deletes_its_composite_and_resources():
    for current in (None, bound_snapshot()):
        plan = plan_of([CLAIMED, SIZED], base=[CLAIMED, SIZED, claim(size=1)], current=current)
        deleted = [change.kind for change in plan.changes if change.action == "delete"]
        assert deleted == ["Store", "XStore", "Bucket"]


def test_a_claim_that_breaks_its_schema_is_rejected_and_composes_nothing():
    strict = xrd(
        claim="Store", spec={"type": "object", "properties": {"size": {"type": "integer"}}}
    )
    plan = plan_of([strict, SIZED, claim(size="big")])
    assert (plan.summary["rejected"], actions(plan)) == (1, {})


def test_a_claim_without_its_xrd_or_composition_is_unknown():
    referring = claim(compositionRef={"name": "xstore"})
    assert messages(plan_of([referring]), "unknown-definition")
    edited = composition(patching(resource("other")))
    assert messages(plan_of([edited, claim()], base=[SIZED, claim()]), "unknown-definition")
    assert '"xstore"' in messages(plan_of([CLAIMED, referring]), "unknown-composition")[0]


@pytest.mark.parametrize(
    ("settings", "spec", "chosen"),
    [
        ({}, {"compositionRef": {"name": "b"}}, "b"),
        ({}, {"compositionSelector": {"matchLabels": {"tier": "a"}}}, "a"),
        ({"defaultCompositionRef": {"name": "b"}}, {}, "b"),
        ({"enforcedCompositionRef": {"name": "a"}}, {"compositionRef": {"name": "b"}}, "a"),
        ({}, {}, None),
    ],
)
def test_selection(settings, spec, chosen):
    both = [composition(patching(resource(n)), name=n, labels={"tier": n}) for n in "ab"]
    plan = plan_of([xrd(**settings), *both, composite(**spec)])
    assert list(actions(plan)) == ([chosen] if chosen else [])
    assert plan.has_unknowns == (chosen is None)


def test_a_namespaced_composite_keeps_its_resources_in_its_namespace():
    modern, xr = xrd(version="v2"), composite(namespace="team")
    assert composed(plan_of([modern, SIZED, xr]))["db"].namespace == "team"
    wide = {"name": "space", "base": {"apiVersion": "v1", "kind": "Namespace"}}
    plan = plan_of([modern, composition(patching(wide)), xr])
    assert "cluster-scoped" in messages(plan, "composition-failed")[0]


def test_a_value_from_a_resource_yet_to_be_made_is_known_after_apply():
    hashed = {"type": "string", "string": {"type": "Convert", "convert": "ToSha256"}}
    db = resource(
        "db", patch("status.net", "net", fmt("id-%s")), patch("status.net", "sum", hashed)
    )
    plan = plan_of([xrd(), composition(patching(NET, db)), composite()])
    change = composed(plan)["db"]
    assert provider(change) == {"net": UNKNOWN, "sum": UNKNOWN}
    assert sorted(path[-1] for path in change.unknown) == ["net", "sum"]
    assert "pending" not in change.details
    assert not plan.blocked


@pytest.mark.parametrize("source", ["status.net", "status.typo"])
def test_a_resource_held_back_by_a_required_patch_is_pending(source):
    db = resource("db", patch(source, "net", fromFieldPath="Required"), patch("metadata.name", "n"))
    objects = [xrd(), composition(patching(NET, db)), composite()]
    plan = plan_of(objects)
    assert provider(composed(plan)["db"]) == {"net": UNKNOWN, "n": "shop"}
    assert "patch at index 0" in composed(plan)["db"].details["pending"]
    assert ("stays pending" in messages(plan, "pending")[0]) == (source == "status.typo")
    assert len(render_generated(inputs_of(objects))) == 1


def test_an_unknown_value_is_not_rejected_by_a_schema_but_a_wrong_one_is():
    def service(**port):
        base = {"apiVersion": "v1", "kind": "Service", "metadata": {"namespace": "web"}}
        wired = [patch("status.net", "spec.ports[0].port")]
        made = {"name": "web", "base": base | {"spec": {"ports": [{}], **port}}, "patches": wired}
        return composed(plan_of([xrd(), composition(patching(NET, made)), composite()]))["web"]

    assert service().action == "create"
    assert service().after["spec"]["ports"][0]["port"] == UNKNOWN
    assert service(selector=5).action == "rejected"


def test_a_made_up_name_keeps_its_prefix_but_its_hash_is_unknown():
    hashed = {"type": "string", "string": {"type": "Convert", "convert": "ToSha1"}}
    patches = [patch("metadata.name", "a", fmt("%s-db")), patch("metadata.name", "b", hashed)]
    made = composition(patching(resource("db", *patches, patch("metadata.uid", "c"))))
    assert provider(composed(plan_of([CLAIMED, made, claim()]))["db"]) == {
        "a": "orders-xxxxx-db",
        "b": UNKNOWN,
        "c": UNKNOWN,
    }


def test_a_template_that_waits_for_a_resource_shows_what_comes_later():
    text = (
        BUCKET % ("net", "a: 1")
        + '{{ $net := getComposedResource . "net" }}'
        + '{{ if eq (getResourceCondition "Ready" $net).Status "True" }}\n'
        + BUCKET % ("db", "net: {{ $net.status.atProvider.id | quote }}")
        + "{{ end }}"
    )
    plan = plan_of([xrd(), composition(templating(text)), composite()])
    assert provider(composed(plan)["db"]) == {"net": UNKNOWN}
    assert "pending" in composed(plan)["db"].details
    assert not plan.blocked


def test_a_template_sees_nil_for_what_does_not_exist_yet():
    checks = 'list (eq (getComposedResource . "db") nil) (eq .observed.resources nil)'
    checks += ' (index .context "a")'
    text = BUCKET % ("db", f"a: {{{{ {checks} | toJson }}}}")
    (rendered,) = render_generated(inputs_of([xrd(), composition(templating(text)), composite()]))
    assert rendered["spec"]["forProvider"] == {"a": [True, True, None]}


def test_a_template_that_branches_at_random_deletes_nothing():
    steady = BUCKET % ("db", "a: 1")
    chancy = '{{ if eq (randomChoice "a" "b") "a" }}{{ else }}\n' + steady + "{{ end }}"
    current = converged([xrd(), composition(templating(steady)), composite()])
    plan = plan_of(composition(templating(chancy)), current=current)
    assert "delete" not in actions(plan).values()
    assert verdicts(plan) == {"shop": "unknown"}


def test_an_edit_in_a_branch_that_a_base_cannot_decide_is_not_called_no_change():
    def looping(value):
        zones = 'dig "resources" "net" "resource" "status" "zones" list .observed'
        text = BUCKET % ("net", "a: 1") + f"{{{{ range {zones} }}}}\n"
        text += BUCKET % ("'{{ . }}'", f"a: {value}") + "{{ end }}"
        return [xrd(), composition(templating(text)), composite()]

    assert plan_of(looping(2), base=looping(1)).has_unknowns


def test_a_template_is_given_the_resources_that_it_asks_for():
    asking = """\
apiVersion: meta.gotemplating.fn.crossplane.io/v1alpha1
kind: ExtraResources
requirements:
  site: {apiVersion: v1, kind: ConfigMap, matchName: site, namespace: ops}
{{ range getExtraResources . "site" }}
"""
    text = asking + BUCKET % ("db", "zone: {{ .resource.data.zone }}") + "{{ end }}"
    objects = [xrd(), composition(templating(text)), composite()]
    metadata = {"name": "site", "namespace": "ops"}
    site = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"zone": "b"}}
    assert provider(composed(plan_of([*objects, site]))["db"]) == {"zone": "b"}
    assert messages(plan_of(objects), "unknown-resources")


def test_a_template_passes_context_to_a_later_step_with_its_own_delimiters():
    text = """\
apiVersion: meta.gotemplating.fn.crossplane.io/v1alpha1
kind: Context
data:
  apiextensions.crossplane.io/environment:
    disks: [[ mul .observed.composite.resource.spec.size 2 ]]
"""
    read = patching(resource("db", patch("disks", "disks", kind="FromEnvironmentFieldPath")))
    first = templating(text, delims={"left": "[[", "right": "]]"})
    plan = plan_of([xrd(), composition(first, read), composite(size=4)])
    assert provider(composed(plan)["db"]) == {"disks": 8}


@pytest.mark.parametrize(
    ("first", "code"),
    [
        (environment("absent"), "unknown-environment"),
        (step("go-templating", source="FileSystem"), "unknown-function"),
        (templating("{{ .a.b }}", options=["missingkey=error"]), "composition-failed"),
        (templating("kind: Bucket"), "composition-failed"),
        (templating("a: [1"), "composition-failed"),
    ],
)
def test_a_step_that_cannot_run_stops_plan_and_render(first, code):
    objects = [xrd(), composition(first), composite()]
    assert messages(plan_of(objects), code)
    with pytest.raises(InputError, match="cannot be rendered"):
        render_generated(inputs_of(objects))
