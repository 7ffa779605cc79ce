"""The emulation beside a real kube-apiserver."""

import json

import pytest
import yaml

from diffs.merge.helper import PatchOptions
from diffs.model.merge_patch import apply_merge_patch
from diffs.model.resource import without_server_fields
from tests.support.differential import Differential
from tests.support.emulation import FOLDER, GADGET, SEEDS

MERGE_PATCH = "application/merge-patch+json"
CLUSTER_SCOPED = (
    *("MutatingWebhookConfiguration", "Namespace", "PersistentVolume"),
    *("PriorityClass", "StorageClass"),
)
STORIES = yaml.safe_load((FOLDER / "stories.yaml").read_text())
MISTAKES, DIFFERENT = yaml.load_all((FOLDER / "mistakes.yaml").read_text(), yaml.CSafeLoader)


@pytest.fixture(scope="module")
def differential(api_server):
    return Differential(api_server)


def seed_of(kind, name):
    seed = next(seed for seed in SEEDS if seed["kind"] == kind)
    namespace = None if kind in CLUSTER_SCOPED else "default"
    return apply_merge_patch(seed, {"metadata": {"name": name, "namespace": namespace}})


@pytest.mark.parametrize("number", [1, 2])
def test_random_histories_by_several_managers(differential, number):
    trials = list(differential.round(number))
    faults = [trial for trial in trials if trial.fault]
    assert sum(trial.accepted for trial in trials) > len(trials) / 3
    # Not every validation rule is emulated. Anything else must be exact.
    assert [trial for trial in faults if trial.fault != "missed rejection"] == []
    assert len(faults) <= len(trials) * 0.02, faults


@pytest.mark.parametrize("name", STORIES)
def test_transitions(differential, name):
    kind, *edits = STORIES[name]
    manifest, stored = seed_of(kind, f"differential-{name}"), None
    faults = []
    for edit in edits:
        attempt = apply_merge_patch(manifest, edit)
        trial, result = differential.trial(stored, attempt, "topoplan")
        if trial.fault:
            faults.append(f"{edit}: {trial.fault}: {trial.detail}")
        if result is not None:
            manifest, stored = attempt, result
    assert stored is not None
    assert not faults, "\n".join(faults)


def mistaken(section, edit):
    if section == "container":
        return mistaken("pod", {"containers": [{"name": "a", "image": "a"} | edit]})
    if section == "pod":
        body = mistaken("Deployment", {"spec": {"template": {"spec": None}}})
        body["spec"]["template"]["spec"] = {"containers": [{"name": "a", "image": "a"}]} | edit
        return body
    if section == "schema":
        return mistaken(
            "crd", {"v": {"schema": {"openAPIV3Schema": {"properties": {"spec": edit}}}}}
        )
    if section == "crd":
        schema = {"openAPIV3Schema": {"type": "object"}}
        version = {"name": "v1", "served": True, "storage": True, "schema": schema}
        spec = {"group": "a.example", "scope": "Cluster", "names": {"kind": "W", "plural": "ws"}}
        spec["versions"] = [apply_merge_patch(version, edit.get("v", {}))]
        crd = GADGET | {"metadata": {"name": "ws.a.example"}, "spec": spec}
        return apply_merge_patch(crd, edit | {"v": None})
    return apply_merge_patch(seed_of(section, "mistake"), edit)


def disagreements(differential, sections):
    """By dry runs, so that a webhook among them is never stored and called."""
    for section, edits in sections.items():
        for edit in edits:
            body = mistaken(section, edit)
            query = "?fieldManager=topoplan&fieldValidation=Strict&dryRun=All"
            status, answer = differential.send("PATCH", differential.path(body) + query, body)
            error = differential.emulate(None, body).outcome.error
            if (status < 300) != (error is None):
                yield edit, error, answer.get("message")


def test_likely_mistakes_get_the_servers_verdict(differential):
    assert list(disagreements(differential, MISTAKES)) == []
    known = [edit for edit, *_ in disagreements(differential, DIFFERENT)]
    assert known == [edit for edits in DIFFERENT.values() for edit in edits]


def test_a_crd_is_edited(differential):
    group = "edited.topoplan.example"
    edit = {"metadata": {"name": f"gadgets.{group}"}, "spec": {"group": group}}
    manifest = apply_merge_patch(GADGET, edit)
    trial, stored = differential.trial(None, manifest, "topoplan")
    assert trial == ("CustomResourceDefinition", True, None, "")
    renamed = [manifest["spec"]["versions"][0] | {"name": "v2"}]
    for spec, accepted in (
        ({"versions": renamed}, False),
        ({"names": {"shortNames": ["g"]}}, True),
    ):
        trial, _ = differential.trial(
            stored, apply_merge_patch(manifest, {"spec": spec}), "topoplan"
        )
        assert (trial.accepted, trial.fault) == (accepted, None), trial


@pytest.mark.parametrize("manager", ["kubectl", "topoplan"])
@pytest.mark.parametrize("kind", ["Deployment", "Service", "ConfigMap", "Gadget"])
def test_kubectl_takes_over_client_side_history(api_server, differential, kind, manager):
    manifest = seed_of(kind, f"differential-{manager}")
    manifest["metadata"]["annotations"] = {"note": "a < b", "gone": "soon"}
    api_server.kubectl("apply", "--validate=false", "-f-", stdin=json.dumps(manifest))
    path = differential.path(manifest)
    label = {"metadata": {"labels": {"theirs": "stays"}}}
    stored = differential.send("PATCH", f"{path}?fieldManager=editor", label, MERGE_PATCH)[1]
    edit = {"metadata": {"annotations": {"gone": None}}, "data": {"a": None}}
    if kind != "ConfigMap":
        edit = {"metadata": edit["metadata"], "spec": dict.fromkeys(("replicas", "tags"))}
    manifest = apply_merge_patch(manifest, edit)

    outcome = differential.emulate(stored, manifest, PatchOptions(field_manager=manager)).outcome

    flags = ("--server-side", "--force-conflicts", f"--field-manager={manager}")
    api_server.kubectl("apply", "--validate=false", *flags, "-f-", stdin=json.dumps(manifest))
    assert outcome.after == without_server_fields(differential.send("GET", path)[1])
    assert "gone" not in outcome.after["metadata"]["annotations"]


def test_a_reserved_volume_keeps_the_uid_of_its_bound_claim(differential):
    claim = {"name": "data", "namespace": "default"}
    volume = seed_of("PersistentVolume", "differential-reserved")
    manifest = apply_merge_patch(volume, {"spec": {"claimRef": claim}})
    _, stored = differential.trial(None, manifest, "topoplan")
    bound = apply_merge_patch(stored, {"spec": {"claimRef": {"uid": "one"}}})
    trial, result = differential.trial(differential.update(stored, bound), manifest, "topoplan")
    assert trial.fault is None, trial
    assert result["spec"]["claimRef"] == claim | {"uid": "one"}
