"""The shortcut for edits of labels may give up on anything, but must agree with the emulation."""

from random import Random

import pytest

from diffs.merge import emulated
from diffs.merge.helper import PatchOptions, Takeover
from diffs.model.merge_patch import apply_merge_patch
from diffs.model.resource import LAST_APPLIED
from diffs.model.values import as_map, clone
from diffs.report.document import dump
from tests.support.edits import edited
from tests.support.emulation import IDENTITY, SEEDS, emulator
from tests.support.objects import deployment
from tests.support.plans import plan_of
from tests.unit.merge.test_emulated_properties import damaged, shape_of

KEYS = ["app", "tier", "helm.sh/chart", "not a key", "deprecated.daemonset.template.generation"]
KEYS += ["kubernetes.io/ingress.class", "container.apparmor.security.beta.kubernetes.io/app"]
VALUES = ["a", "b", "c", "2", "", "not a label!", None, None, 1]
TAKEOVERS = [None, Takeover(("kubectl",)), Takeover(client_side=True), Takeover(everything=True)]


def with_random_labels(random, body):
    keys = random.choices([*KEYS, LAST_APPLIED], [9, 9, 9, 1, 1, 1, 1, 1], k=random.randint(1, 2))
    edit = {key: random.choice(VALUES) for key in keys}
    patch = {"metadata": {random.choice(["labels", "annotations"]): edit}}
    if "template" in as_map(body.get("spec")) and random.random() < 0.5:
        patch = {"spec": {"template": patch}}
    return apply_merge_patch(body, patch)


def test_the_shortcut_gives_what_the_whole_emulation_gives(monkeypatch):
    random, emulate, answers = Random(3), emulator(), []
    shortcut = emulated.relabelled
    monkeypatch.setattr(
        emulated, "relabelled", lambda *given: answers.append(shortcut(*given)) or answers[-1]
    )
    for seed in SEEDS * 25:
        old = edited(random, seed, seed, shape_of(seed)) if random.random() < 0.5 else seed
        old = with_random_labels(random, apply_merge_patch(old, IDENTITY))
        new = with_random_labels(random, with_random_labels(random, old))
        if random.random() < 0.1:
            new = damaged(random, new)
        options = PatchOptions(
            field_manager=random.choice(["topoplan", "kubectl"]),
            previous=old,
            takeover=random.choice(TAKEOVERS),
        )
        stored = emulate.adopt(old, options)
        untouched = clone([stored, new])
        quick, whole = (emulate(s, new, options).outcome for s in (stored, dict(stored)))
        assert quick == whole, (old, new)
        assert [stored, new] == untouched
    assert sum(answer is not None for answer in answers) > len(answers) / 5


@pytest.mark.parametrize(
    ("edit", "error"),
    [
        ({"metadata": {"labels": {"app": "not a label!"}}}, "metadata.labels"),
        ({"spec": {"template": {"metadata": {"labels": {"app": "other"}}}}}, "selector"),
    ],
)
def test_an_edit_of_labels_can_still_be_rejected(edit, error):
    old = apply_merge_patch(next(s for s in SEEDS if s["kind"] == "Deployment"), IDENTITY)
    emulate = emulator()
    helper = emulate(emulate.adopt(old), apply_merge_patch(old, edit), PatchOptions(previous=old))
    assert error in helper.outcome.error


@pytest.mark.parametrize(
    "marks",
    [
        {"example.com/password": "s3cret-hunter2"},
        {"example.com/db": "postgres://app:s3cret-hunter2@db/app"},
    ],
)
def test_a_secret_in_an_added_annotation_is_hidden(marks):
    old = deployment()
    new = apply_merge_patch(old, {"metadata": {"annotations": marks}})
    plan = plan_of([new], [old])
    assert (plan.has_changes, b"s3cret-hunter2" in dump(plan)) == (True, False)
