"""Random histories by several managers, applied to a real API server and emulated beside it.

For a long run: python -m tests.support.differential FIRST_SEED ROUNDS
"""

import json
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random
from typing import NamedTuple

import urllib3

from diffs.compare.fields import field_changes
from diffs.merge.emulated import EmulatedApply
from diffs.merge.helper import PatchOptions
from diffs.merge.schemas import Schemas
from diffs.model.merge_patch import make_merge_patch
from diffs.model.resource import group_of, without_server_fields
from diffs.model.values import clone, dig
from tests.support.edits import edited
from tests.support.emulation import GADGET, SEEDS
from tests.support.kube import run_api_server
from tests.support.needs import wait_for

MANAGERS = ["topoplan", "topoplan", "topoplan", "team-a", "team-b"]
STEPS = 12
APPLY = "application/apply-patch+yaml"


class Trial(NamedTuple):
    """One apply. `fault` is None where the emulation agreed with the server."""

    kind: str
    accepted: bool
    fault: str | None
    detail: str = ""


class Differential:
    def __init__(self, server):
        self.url = server.url
        self.pool = urllib3.PoolManager(ca_certs=str(server.ca_file), retries=False)
        self.schemas = Schemas(lambda group, kind: GADGET if kind == "Gadget" else None)
        self.emulate = EmulatedApply(self.schemas)
        status, answer = self.apply(GADGET, "setup")
        assert status < 300, answer
        gadgets = f"/apis/{GADGET['spec']['group']}/v1/gadgets"
        wait_for(lambda: self.send("GET", gadgets)[0] == 200, "the Gadget CRD")

    def send(self, method, path, body=None, content_type=APPLY):
        headers = {"Authorization": "Bearer admin-token", "Content-Type": content_type}
        data = None if body is None else json.dumps(body)
        response = self.pool.request(method, self.url + path, body=data, headers=headers)
        return response.status, response.json() if response.data.startswith(b"{") else None

    def path(self, body):
        version, metadata = body["apiVersion"], body["metadata"]
        plural = re.sub("y$", "ie", re.sub("ss$", "sse", body["kind"].lower())).rstrip("s") + "s"
        scope = f"/namespaces/{metadata['namespace']}" if "namespace" in metadata else ""
        return (
            f"/{'apis' if '/' in version else 'api'}/{version}{scope}/{plural}/{metadata['name']}"
        )

    def apply(self, body, manager, force=True):
        query = f"?fieldManager={manager}&fieldValidation=Strict&force={json.dumps(force)}"
        return self.send("PATCH", self.path(body) + query, body)

    def round(self, number):
        """One history for each seed object. The same number gives the same edits."""
        namespace = f"differential-{number}"
        self.apply(
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}, "setup"
        )
        for index, seed in enumerate(SEEDS):
            identity = {"name": f"differential-{number}-{index}"}
            if self.schemas.is_namespaced(group_of(seed["apiVersion"]), seed["kind"]):
                identity["namespace"] = namespace
            yield from self.history(Random(f"{number}/{index}"), seed, identity)

    def history(self, random, seed, identity):
        def named(body):
            return body | {"metadata": body["metadata"] | identity}

        seed = {"metadata": {}} | seed
        shape = self.schemas.kind(seed["apiVersion"], seed["kind"]).shape({}, {})
        manifests, stored = {}, None
        for _ in range(STEPS):
            manager = random.choice(MANAGERS)
            manifest = manifests.get(manager, seed)
            for _ in range(random.choice([0, 1, 1, 1, 2, 3])):
                manifest = edited(random, manifest, seed, shape)
            if stored is not None and random.random() < 0.15:
                stored = self.update(stored, edited(random, stored, seed, shape)) or stored
            trial, result = self.trial(stored, named(manifest), manager)
            yield trial
            if result is not None:
                manifests[manager], stored = manifest, result
        if stored is not None and seed["kind"] != "Namespace":
            self.send("DELETE", self.path(stored))

    def update(self, stored, changed):
        path, patch = self.path(stored) + "?fieldManager=editor", make_merge_patch(stored, changed)
        status, body = self.send("PATCH", path, patch, "application/merge-patch+json")
        return body if status == 200 else None

    def trial(self, stored, manifest, manager):
        helper = self.emulate(
            stored, manifest, PatchOptions(field_manager=manager, force_conflicts=True)
        )
        status, answer = self.apply(manifest, manager, force=False)
        conflicts = set()
        if status == 409:
            causes = answer["details"]["causes"]
            conflicts = {(cause["message"].split('"')[1], cause["field"]) for cause in causes}
            status, answer = self.apply(manifest, manager)
        # The answer to a write has not yet been through storage, which drops some empty values.
        result = self.send("GET", self.path(manifest))[1] if status < 300 else None
        fault = _fault(helper, stored, result, answer, conflicts) or (None, "")
        return Trial(manifest["kind"], result is not None, *fault), result


def _fault(helper, stored, result, answer, conflicts):
    outcome = helper.outcome
    if result is None:
        return None if outcome.error else ("missed rejection", answer["message"])
    if outcome.error:
        return "false rejection", outcome.error
    real = _without_allocations(without_server_fields(result), outcome.after, stored)
    if real != outcome.after:
        changed = stored is None or real != without_server_fields(stored)
        hidden = changed and not helper.has_changes()
        return "hidden change" if hidden else "wrong object", str(
            field_changes(outcome.after, real)
        )
    if conflicts != {(conflict.manager, conflict.path) for conflict in outcome.conflicts}:
        return "wrong conflicts", f"{sorted(conflicts)} != {outcome.conflicts}"
    if _owners(result) != _owners(helper.patch()):
        return "wrong owners", str(field_changes(_owners(helper.patch()), _owners(result)))
    return None


def _owners(body):
    entries = body["metadata"].get("managedFields", ())
    return {
        e["manager"]: e["fieldsV1"] for e in entries if e["fieldsV1"] and e["operation"] == "Apply"
    }


def _without_allocations(real, predicted, stored):
    """Drop what the server picked at random in this apply, which the emulation leaves out."""
    real = clone(real)
    spec, ours = real.get("spec"), predicted.get("spec")
    if real["kind"] == "Service":
        pairs = [(spec, ours), *zip(spec.get("ports", ()), ours.get("ports", ()), strict=False)]
        earlier = json.dumps(dig(stored, "spec"))
        for theirs, mine in pairs:
            for key in ("clusterIP", "clusterIPs", "healthCheckNodePort", "nodePort"):
                fresh = key in theirs and json.dumps(theirs[key]) not in earlier
                if fresh and key not in mine:
                    del theirs[key]
    if real["kind"] == "Job" and stored is None and not spec["manualSelector"]:
        del spec["selector"]
        for labels in (real["metadata"].get("labels", {}), spec["template"]["metadata"]["labels"]):
            labels.pop("controller-uid", None)
            labels.pop("batch.kubernetes.io/controller-uid", None)
    return real


def report(server, first, rounds):
    differential = Differential(server)
    trials = []
    for number in range(first, first + rounds):
        for trial in differential.round(number):
            trials.append(trial)
            if trial.fault:
                print(f"{trial.fault}: {trial.kind}: {trial.detail[:400]}", flush=True)
        faults = Counter(trial.fault for trial in trials if trial.fault)
        accepted = sum(trial.accepted for trial in trials)
        print(
            f"After round {number}: {len(trials)} applies, {accepted} accepted by the server, "
            f"{1 - faults.total() / len(trials):.2%} match, {dict(faults)}",
            flush=True,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, run_api_server(Path(folder)) as running:
        report(running, int(sys.argv[1]), int(sys.argv[2]))
