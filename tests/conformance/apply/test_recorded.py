"""150 scenarios as kube-apiserver 1.34.3 answered them, one to a line in recorded.jsonl.gz.

`real_apply` holds what a real apply stored, where that differs from its dry run.
"""

import gzip
import json
import re
from pathlib import Path

import pytest

from diffs.load.documents import parse_documents
from diffs.merge.emulated import EmulatedApply
from diffs.merge.helper import PatchOptions
from diffs.merge.schemas import Schemas
from diffs.model.baseline import Store
from diffs.model.outcome import Outcome
from diffs.model.resource import Address, Resource, without_server_fields
from diffs.model.values import same
from tests.support.plans import plan_of

PACKED = gzip.decompress(Path(__file__).with_name("recorded.jsonl.gz").read_bytes())
CASES = [json.loads(line) for line in PACKED.splitlines()]
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])


def load(case):
    stored = Store(map(Resource, parse_documents(case["current"], "current")[0].value["items"]))
    return stored, [document.value for document in parse_documents(case["desired"], "desired")]


def expectations(case):
    stored, desired = load(case)
    for index, expected in enumerate(case["objects"]):
        if "real_apply" in case:
            before = without_server_fields(stored.get(Address.of(desired[index])).body)
            after = case["real_apply"][index]
            changes, spec, content = Outcome(before, after, "server").flags()
            flags = {"has_changes": changes, "has_spec_changes": spec}
            flags |= {"has_content_changes": content, "after": after}
            expected = expected | flags | {"action": "update" if changes else "unchanged"}
        yield expected


def test_every_case_is_there():
    assert len(CASES) == 150


@each_case
def test_the_stored_object_is_predicted(case):
    stored, desired = load(case)
    crds = {
        (body["spec"]["group"], body["spec"]["names"]["kind"]): body
        for body in [*(resource.body for resource in stored), *desired]
        if body["kind"] == "CustomResourceDefinition"
    }
    emulate = EmulatedApply(Schemas(lambda *kind: crds.get(kind)), stored)
    options = PatchOptions(field_manager=case["field_manager"])
    for body, expected in zip(desired, expectations(case), strict=True):
        original = stored.get(Address.of(body))
        outcome = emulate(original and original.body, body, options).outcome
        if expected["error"] is None:
            assert outcome.error is None
            assert same(outcome.after, expected["after"])
        elif field := re.search(r"(?:is invalid: \[?|\): \.)([\w.]+)", expected["error"]):
            assert field[1] in outcome.error
        else:
            assert "quantities must match" in outcome.error


@each_case
def test_the_plan_says_the_same(case):
    plan = plan_of(case["desired"], current=case["current"], field_manager=case["field_manager"])
    changes = {(change.kind, change.namespace, change.name): change for change in plan.changes}
    assert len(changes) == len(case["objects"])
    for expected in expectations(case):
        change = changes[expected["kind"], expected["namespace"], expected["name"]]
        for key in ("action", "has_changes", "has_spec_changes", "has_content_changes"):
            assert getattr(change, key) == expected[key]
        conflicts = [{"manager": c.manager, "path": c.path} for c in change.conflicts]
        assert conflicts == expected["conflicts"]
        assert change.fidelity == "emulated"
        if change.has_changes and not change.sensitive:
            assert change.after == expected["after"]


@pytest.mark.parametrize(
    ("name", "code", "words"),
    [
        ("adopt-omitted-field-stays", "no-effect", "priorityClassName"),
        ("remove-field-shared-owner", "no-effect", "also owned by policy"),
        ("remove-serviceaccountname", "no-effect", "restores it from serviceAccount"),
        ("secret-stringdata-key-dropped", "no-effect", "copied it to data"),
        ("noop-explicit-defaults-dropped", "no-effect", "fills in the same value"),
        ("csa-field-removed", "client-side-migration", "env"),
    ],
)
def test_a_surprise_is_explained(name, code, words):
    case = next(case for case in CASES if case["name"] == name)
    plan = plan_of(case["desired"], current=case["current"], field_manager=case["field_manager"])
    assert any(d.code == code and words in d.message for d in plan.diagnostics)
