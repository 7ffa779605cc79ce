"""Skipping what is surely clean must give what walking everything gives."""

import base64
import json
import random

import pytest

from diffs.assess.redaction.redact import Redactor
from diffs.assess.redaction.scrubber import Scrubber
from diffs.compare.fields import field_changes
from diffs.model.change import Change
from diffs.model.findings import Findings
from diffs.model.merge_patch import make_merge_patch
from diffs.model.paths import leaves
from diffs.model.provenance import Origin
from diffs.model.values import SENSITIVE, UNKNOWN

SECRETS = ["hunter2-x", "48219977", "swordfish", 'a"b\\c9', "pässwörd1", "two\nlines-9", "z" * 20]
SPELLED_OUT = ["db://me:opensesame@db", "password=opensesame", "token: opensesame", "--password"]
PLAIN = ["", "web", "a b", "x" * 17, "é", 0, 7, 1.5, 482199770, True, None, UNKNOWN]
KEYS = ["name", "value", "key", "labels", "image", "port", "items", "a", "b", "c"]


class Objects:
    """Most have one suspect value or none, so that the shortcut has something to miss."""

    def __init__(self, seed):
        self.rng = random.Random(seed)

    def suspect(self):
        secret = self.rng.choice(SECRETS)
        encoded = base64.b64encode(secret.encode()).decode()
        forms = [secret, f"a {secret}!", f"a{secret}", encoded, json.dumps({"a": secret})]
        return self.rng.choice([*forms, *SPELLED_OUT, 48219977, -48219977, SENSITIVE, "password"])

    def one_of(self, usual):
        return self.suspect() if self.rng.random() < 0.04 else self.rng.choice(usual)

    def value(self, depth):
        kind, size = self.rng.random(), range(self.rng.randrange(3))
        if depth and kind < 0.4:
            return {str(self.one_of(KEYS)): self.value(depth - 1) for _ in size}
        if depth and kind < 0.6:
            return [{"name": self.one_of([f"n{n}"]), "a": self.value(depth - 1)} for n in size]
        if depth and kind < 0.7:
            return json.dumps([self.value(depth - 1) for _ in size])
        return self.one_of(PLAIN)

    def edited(self, value):
        if self.rng.random() < 0.2:
            return self.value(2)
        if isinstance(value, dict):
            return {key: self.edited(child) for key, child in value.items()}
        return [self.edited(item) for item in value] if isinstance(value, list) else value

    def change(self):
        rng, spec = self.rng, self.value(3)
        kind = rng.choice(["Thing"] * 8 + ["Secret", "CustomResourceDefinition"])
        old, new = ({"kind": kind, "spec": side} for side in (spec, self.edited(spec)))
        old, new = rng.choice([(old, new), (old, new), (None, new), (old, None)])
        origin = Origin(rng.choice(["input", "terraform"]))
        change = Change("a", "v1", kind, None, "a", "update", origin, "emulated")
        change.before, change.after, change.patch = old, new, make_merge_patch(old, new)
        change.fields = field_changes(old, new, origin.by == "terraform") if old and new else ()
        change.details = {"note": self.value(1)}
        change.unknown = tuple(path for path, leaf in leaves(new) if leaf == UNKNOWN)
        change.sensitive = tuple(path for path, _ in leaves(new) if path and rng.random() < 0.02)
        return change


@pytest.mark.parametrize("seed", range(5))
def test_the_shortcut_changes_nothing(seed, monkeypatch):
    objects = Objects(seed)
    findings = Findings([objects.change() for _ in range(400)], secrets=set(SECRETS))
    quick = Redactor(findings).changes(findings.changes)
    monkeypatch.setattr(Scrubber, "is_surely_clean", lambda *_: False)
    assert quick == Redactor(findings).changes(findings.changes)
    skipped = sum(a is b for a, b in zip(quick, findings.changes, strict=True))
    assert 40 < skipped < 360
