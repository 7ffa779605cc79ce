import json

import pytest

from diffs.merge.dry_run import TOPOLOGY_DRY_RUN_ANNOTATION, should_skip_immutability_checks
from diffs.merge.helper import PatchOptions
from diffs.merge.managers import detect_field_manager
from diffs.merge.schemas import Schemas
from diffs.model.errors import TopoplanError
from diffs.model.merge_patch import apply_merge_patch
from diffs.model.resource import LAST_APPLIED, without_server_fields
from tests.support.emulation import (
    GADGET,
    IDENTITY,
    SEEDS,
    against_base,
    changed,
    emulator,
    example,
    said,
)

CLASS = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "fast"}}
GROWN = "spec: {resources: {requests: {storage: 2Gi}}}"


def unrecorded(body, edit="{}"):
    """As `kubectl get -o yaml` prints it, without managedFields."""
    return changed(without_server_fields(emulator().adopt(body)), edit)


@pytest.mark.parametrize("seed", SEEDS, ids=lambda seed: seed["kind"])
def test_an_object_is_valid_and_equals_its_own_base(seed):
    body = apply_merge_patch(seed, IDENTITY)
    assert emulator()(None, body).outcome.error is None
    outcome = against_base(body, body)
    assert (outcome.flags(), outcome.error, outcome.notices) == ((False,) * 3, None, ())
    relabelled = against_base(body, changed(body, "metadata: {annotations: {new: one}}"))
    assert (relabelled.changed_keys(), relabelled.error) == ({"metadata"}, None)


def test_against_a_base_a_removed_field_goes_or_returns_to_its_default():
    desired = example("Deployment", "spec: {replicas: null, minReadySeconds: null}")
    outcome = against_base(example("Deployment"), desired)
    assert outcome.after["spec"]["replicas"] == 1
    assert "minReadySeconds" not in outcome.after["spec"]


def test_a_dump_given_as_base_is_a_manifest():
    dump = emulator().adopt(example("ConfigMap"), PatchOptions(field_manager="helm"))
    outcome = against_base(dump | {"status": {}}, example("ConfigMap", "data: {a: null, b: new}"))
    assert (outcome.after["data"], outcome.conflicts) == ({"b": "new", "c": ""}, ())


@pytest.mark.parametrize(
    ("kind", "edit", "error", "doubt"),
    [
        ("Service", "spec: {clusterIP: 10.0.0.9}", "", "spec.clusterIP"),
        ("Service", "spec: {clusterIP: None}", "may not change once set", ""),
        ("Service", "spec: {type: NodePort}", "", ""),
        (
            "Service",
            "spec: {type: NodePort, ports: [{port: 80, nodePort: 80}]}",
            "",
            "node port 80",
        ),
        ("Service", "spec: {ipFamilyPolicy: RequireDualStack}", "", "IPv6"),
        ("PersistentVolumeClaim", "spec: {storageClassName: null}", "storageClassName", ""),
        ("Job", "spec: {parallelism: 5}", "", ""),
        ("Job", "spec: {template: {spec: {restartPolicy: OnFailure}}}", "immutable", ""),
        ("PersistentVolumeClaim", GROWN, "", "allowVolumeExpansion"),
        ("PersistentVolumeClaim", "spec: {resources: {requests: {storage: 1Mi}}}", "less than", ""),
        ("PersistentVolumeClaim", "spec: {storageClassName: slow}", "storageClassName", ""),
    ],
)
def test_what_a_base_cannot_tell_is_not_held_against_it(kind, edit, error, doubt):
    outcome = against_base(example(kind), example(kind, edit))
    assert error in (outcome.error or "")
    assert bool(outcome.error) == bool(error)
    assert doubt in said(outcome, "not-checked")


@pytest.mark.parametrize("expands", [True, False])
def test_a_claim_grows_only_if_its_class_allows(expands):
    emulate = emulator(CLASS | {"allowVolumeExpansion": expands})
    claim = example("PersistentVolumeClaim")
    outcome = against_base(claim, changed(claim, GROWN), emulate)
    assert (outcome.error is None, outcome.notices) == (expands, ())


def test_a_respelled_quantity_has_no_effect():
    quota = example("ResourceQuota")
    outcome = against_base(quota, changed(quota, "spec: {hard: {requests.cpu: 1.5k}}"))
    assert not any(outcome.flags())
    assert "requests.cpu" in said(outcome, "no-effect")


def test_without_ownership_records_missing_fields_stay_and_the_plan_says_so():
    desired = example("ConfigMap", "data: {a: null, b: new}")
    outcome = emulator()(unrecorded(example("ConfigMap")), desired).outcome
    assert (outcome.after["data"], outcome.conflicts) == ({"a": "one", "b": "new", "c": ""}, ())
    for words in ("data.a", "--base", "--show-managed-fields"):
        assert words in said(outcome, "no-ownership")


def test_a_hand_written_snapshot_shows_no_defaults():
    outcome = emulator()(example("Deployment"), example("Deployment")).outcome
    assert (outcome.flags(), outcome.notices) == ((False,) * 3, ())


@pytest.mark.parametrize("source", ["annotation", "previous"])
def test_an_earlier_manifest_tells_our_fields_from_theirs(source):
    base = example("Deployment", "spec: {template: {metadata: {annotations: {ours: goes}}}}")
    stored = unrecorded(base, "spec: {template: {metadata: {annotations: {theirs: stays}}}}")
    if source == "annotation":
        stored["metadata"]["annotations"][LAST_APPLIED] = json.dumps(base)
    desired = example("Deployment", "spec: {template: {spec: {initContainers: null}}}")
    options = PatchOptions(previous=base if source == "previous" else None)
    outcome = emulator()(stored, desired, options).outcome
    template = outcome.after["spec"]["template"]
    assert template["metadata"]["annotations"] == {"theirs": "stays"}
    assert "initContainers" not in template["spec"]
    assert (outcome.changed_keys(), outcome.notices) == ({"spec"}, ())


def test_patch_moves_ownership_and_needs_force_for_a_conflict():
    emulate, desired = emulator(), example("ConfigMap", "data: {a: new}")
    stored = emulate.adopt(example("ConfigMap"), PatchOptions(field_manager="helm"))
    with pytest.raises(TopoplanError, match=r"\.data\.a with helm"):
        emulate(stored, desired).patch()
    stored = emulate(stored, desired, PatchOptions(force_conflicts=True)).patch()
    owned = {e["manager"]: e["fieldsV1"]["f:data"] for e in stored["metadata"]["managedFields"]}
    assert ("f:a" in owned["topoplan"], "f:a" in owned["helm"]) == (True, False)
    assert not emulate(stored, desired).has_changes()


def test_collapsing_stored_duplicates_conflicts_with_their_owner():
    stored = emulator().adopt(example("ConfigMap"), PatchOptions(field_manager="editor"))
    stored["metadata"]["finalizers"].append("example.com/two")
    (conflict,) = emulator()(stored, example("ConfigMap")).outcome.conflicts
    assert conflict.path == '.metadata.finalizers[="example.com/two"]'


def test_patch_sends_the_intent_to_a_writer():
    class Recorder:
        def apply(self, *arguments):
            return {"arguments": arguments}

    body = example("ConfigMap")
    written = emulator(writer=Recorder())(None, body | {"status": {}}).patch()
    assert written == {"arguments": (None, body, "topoplan", False)}


def test_an_ignored_path_is_neither_set_nor_removed():
    desired = example("Deployment", "spec: {replicas: 9}")
    outcome = against_base(example("Deployment"), desired, ignored_paths=(("spec", "replicas"),))
    assert (outcome.flags(), outcome.notices) == ((False,) * 3, ())


@pytest.mark.parametrize(
    ("kind", "edit"), [("Gadget", "spec: {engine: jet}"), ("RoleBinding", "roleRef: {name: other}")]
)
def test_only_a_topology_dry_run_skips_immutability(kind, edit):
    annotated = f"metadata: {{annotations: {{{TOPOLOGY_DRY_RUN_ANNOTATION}: ''}}}}"
    assert against_base(example(kind), changed(example(kind, edit), annotated)).error
    outcome = against_base(example(kind), example(kind, edit), topology_dry_run=True)
    assert (outcome.error, outcome.flags()[0]) == (None, True)
    assert TOPOLOGY_DRY_RUN_ANNOTATION not in repr(outcome)


@pytest.mark.parametrize("dry_run", [True, False, None])
@pytest.mark.parametrize("annotations", [{TOPOLOGY_DRY_RUN_ANNOTATION: ""}, {}, None])
def test_a_webhook_skips_checks_only_for_an_annotated_dry_run(dry_run, annotations):
    obj = {"metadata": {"annotations": annotations}}
    assert should_skip_immutability_checks({"dryRun": dry_run}, obj) == bool(
        dry_run and annotations
    )


@pytest.mark.parametrize(
    "edit",
    [
        "stringData: {pin: 73519046}",
        "data: {pin: 73519046!}",
        "stringData: [73519046]",
        "{type: kubernetes.io/dockercfg, stringData: {.dockercfg: '73519046'}}",
    ],
)
def test_a_rejection_quotes_no_secret_and_shows_the_attempt(edit):
    outcome = against_base(example("Secret"), example("Secret", edit))
    assert "73519046" not in outcome.error + repr(outcome.notices)
    assert outcome.after != outcome.before


def test_a_retired_version_names_its_successor():
    old = example("CronJob", "apiVersion: batch/v1beta1")
    assert "1.25 and later; use batch/v1" in emulator()(None, old).outcome.error
    served = changed(emulator().adopt(old), "metadata: {uid: from-an-older-cluster}")
    assert emulator()(served, old).outcome.error is None
    upgrade = against_base(old, example("CronJob"))
    assert (upgrade.error, "apiVersion" in upgrade.changed_keys()) == (None, True)


@pytest.mark.parametrize(("strategy", "changes"), [("None", False), ("Webhook", True)])
def test_another_version_is_unchanged_only_where_conversion_is_known(strategy, changes):
    crd = changed(GADGET, f"spec: {{conversion: {{strategy: '{strategy}'}}}}")
    crd["spec"]["versions"] = [GADGET["spec"]["versions"][0] | {"name": n} for n in ("v1", "v2")]
    emulate = emulator(crd=crd)
    stored = changed(emulate.adopt(example("Gadget")), "metadata: {uid: u}")
    outcome = emulate(stored, example("Gadget", f"apiVersion: {crd['spec']['group']}/v2")).outcome
    assert (outcome.flags()[0], bool(said(outcome, "api-version-changed"))) == (changes, changes)


def test_a_version_that_the_crd_lacks_is_rejected():
    body = example("Gadget", f"apiVersion: {GADGET['spec']['group']}/v9")
    assert "its CRD serves v1" in emulator()(None, body).outcome.error


def test_without_a_schema_the_owners_give_the_list_keys():
    emulate, base = emulator(), example("Gadget")
    theirs = example("Gadget") | {"spec": {"size": 3, "pools": [{"name": "theirs"}]}}
    stored = emulate(emulate.adopt(base), theirs, PatchOptions(field_manager="operator")).patch()
    desired = changed(base, "spec: {pools: [{name: one, count: 1}], match: {b: null}}")
    outcome = emulator(crd=None)(stored, desired).outcome
    assert [pool["name"] for pool in outcome.after["spec"]["pools"]] == ["one", "theirs"]
    assert outcome.after["spec"]["match"] == {"a": "one"}
    assert outcome.fidelity == "approximate"
    assert "CustomResourceDefinition" in said(outcome, "no-schema")


def test_a_status_that_an_apply_would_write_is_pointed_out():
    version = GADGET["spec"]["versions"][0] | {"subresources": {}}
    unguarded = emulator(crd={"spec": GADGET["spec"] | {"versions": [version]}})
    base, desired = example("Gadget", "status: {a: 1}"), example("Gadget", "status: {a: 2}")
    assert said(against_base(base, desired, unguarded), "status-applied")
    assert against_base(base, base, unguarded).notices == against_base(base, desired).notices == ()


def test_the_scope_of_a_kind():
    schemas = Schemas(lambda group, kind: GADGET if kind == "Gadget" else None)
    kinds = [("", "Secret"), ("", "Namespace"), ("a.example", "Gadget"), ("a.example", "Other")]
    assert [schemas.is_namespaced(*kind) for kind in kinds] == [True, False, True, None]


def test_the_manager_is_whoever_applied_most_objects():
    def owned(*entries):
        records = [{"manager": m, "operation": op, "fieldsV1": f} for m, op, f in entries]
        return {"metadata": {"managedFields": records}}

    spec, more = {"f:spec": {}}, {"f:spec": {"f:a": {}, "f:b": {}}}
    history = {"f:metadata": {"f:annotations": {f"f:{LAST_APPLIED}": {}}}}
    flux = owned(("flux", "Apply", spec), ("capi-topology", "Apply", more), ("hpa", "Update", more))
    client_side = owned(("kubectl-client-side-apply", "Update", history))
    assert detect_field_manager([flux, client_side, flux]) == "flux"
    assert detect_field_manager([client_side]) == "kubectl"
    assert (
        detect_field_manager([{"metadata": {"annotations": {LAST_APPLIED: '{"a":1}'}}}])
        == "kubectl"
    )
    assert detect_field_manager([owned(("helm", "Update", spec)), {}]) is None
