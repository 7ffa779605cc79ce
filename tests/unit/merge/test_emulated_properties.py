"""Seeded random inputs, well-formed and not."""

from random import Random

import pytest

from diffs.merge.fields.managed import Owner, read_owners, write_owners
from diffs.merge.fields.sets import field_set
from diffs.merge.helper import PatchOptions
from diffs.merge.managers import detect_field_manager
from diffs.merge.schemas import Schemas
from diffs.model.merge_patch import apply_merge_patch
from diffs.model.paths import get_at, leaves
from diffs.model.values import clone, same
from tests.support.edits import edited
from tests.support.emulation import GADGET, IDENTITY, SEEDS, against_base, emulator, example, said

JUNK = [
    None,
    True,
    0,
    -1,
    1.5,
    1e300,
    "",
    "x",
    "é" * 300,
    [],
    {},
    [None],
    [[1]],
    {"a": {"b": [{}]}},
]
ELEMENTS = [".", "", "f:", "f:spec", "f:pools", "f:tags", "k:", "k:{}", "k:[1]", "v:{", "i:0", "x"]
ELEMENTS += ['k:{"name":"one"}', 'k:{"name":{"a":[]}}', 'v:"a"', "v:null", "v:[[]]", "v:1e999"]
FORCE = PatchOptions(force_conflicts=True)
each_seed = pytest.mark.parametrize("seed", SEEDS, ids=lambda seed: seed["kind"])


def shape_of(body):
    return Schemas(lambda *_: GADGET).kind(body["apiVersion"], body["kind"]).shape({}, {})


def damaged(random, body):
    """Any value anywhere, but in what the loader has already checked."""
    body = clone(body)
    path, _ = random.choice(list(leaves(body)))
    path = path[: random.randint(1, len(path))]
    if path not in [("apiVersion",), ("kind",), ("metadata",), ("metadata", "name")]:
        get_at(body, path[:-1])[path[-1]] = clone(random.choice(JUNK))
    return body


@each_seed
def test_repeating_an_apply_converges(seed):
    random, emulate, shape = Random(1), emulator(), shape_of(seed)
    stored = emulate.adopt(seed := apply_merge_patch(seed, IDENTITY))
    for _ in range(15):
        desired = apply_merge_patch(edited(random, seed, seed, shape), IDENTITY)
        arguments = clone([stored, desired])
        helper = emulate(stored, desired, FORCE)
        assert [stored, desired] == arguments
        if helper.outcome.error is None:
            # As on the server, a struct that is emptied goes first and comes back as `{}` next.
            helper = emulate(helper.patch(), desired, FORCE)
        if helper.outcome.error is None:
            stored = helper.patch()
            assert not emulate(stored, desired).has_changes()


@each_seed
def test_owners_survive_being_written_and_read(seed):
    shape = shape_of(seed)
    fields = field_set(seed, shape)
    entries = list(write_owners([Owner.applier("a", "v1", fields)]))
    assert read_owners({"metadata": {"managedFields": entries}}, shape)[0].fields == fields


@each_seed
def test_junk_on_either_side_gets_a_verdict(seed):
    random, emulate = Random(2), emulator()
    body = apply_merge_patch(seed, IDENTITY)
    stored = apply_merge_patch(emulate.adopt(body), {"metadata": {"uid": "u"}})
    for _ in range(12):
        junk = damaged(random, body)
        pairs = [(None, junk), (stored, junk), (junk, body), (emulate.adopt(junk), body)]
        for original, modified in [*pairs, (damaged(random, stored), junk)]:
            assert emulate(original, modified).outcome.after["kind"] == seed["kind"]


def test_junk_in_a_crd_hides_no_edit():
    """The edit is shown, or rejected, or reported as discarded because its field left the CRD."""
    random, body, accepted = Random(3), example("Gadget"), 0
    for _ in range(200):
        outcome = against_base(
            body, example("Gadget", "spec: {size: 4}"), emulator(crd=damaged(random, GADGET))
        )
        if outcome.error is None and "spec.size" not in said(outcome, "no-effect"):
            accepted += 1
            assert (outcome.after["spec"]["size"], outcome.flags()[:2]) == (4, (True, True))
    assert accepted > 100


@pytest.mark.parametrize("crd", [GADGET, None], ids=["schema", "no schema"])
def test_junk_in_managed_fields_hides_no_edit(crd):
    random, emulate = Random(4), emulator(crd=crd)

    def tree(depth):
        if depth == 0 or random.random() < 0.15:
            return random.choice([{}, *JUNK])
        return {random.choice(ELEMENTS): tree(depth - 1) for _ in range(random.randint(1, 5))}

    for _ in range(200):
        stored = emulate.adopt(example("Gadget"))
        entry = {"manager": random.choice(["topoplan", "other", *JUNK[:3]]), "operation": "Apply"}
        stored["metadata"]["managedFields"] = [entry | {"fieldsV1": {"f:spec": tree(4)}}, tree(1)]
        assert detect_field_manager([stored]) in ("topoplan", "other", None)
        assert (
            emulate(stored, example("Gadget", "spec: {size: 4}")).outcome.after["spec"]["size"] == 4
        )


def test_without_a_schema_no_change_is_hidden():
    random, exact, guessing = Random(5), emulator(), emulator(crd=None)
    seed = desired = example("Gadget")
    stored = exact.adopt(seed)
    for _ in range(300):
        attempt = apply_merge_patch(edited(random, desired, seed, shape_of(seed)), IDENTITY)
        truth = exact(stored, attempt, FORCE)
        if truth.outcome.error is None:
            assert guessing(stored, attempt).has_changes() or not truth.has_changes()
            if not same(attempt, desired):
                assert (
                    against_base(desired, attempt, guessing).flags()[0] or not truth.has_changes()
                )
            stored, desired = truth.patch(), attempt
