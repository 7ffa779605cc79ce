"""Digests of a plan. They are keyed, so that none can confirm a guess at a secret."""

import hmac
from collections.abc import Iterable
from typing import NamedTuple

from diffs.inputs.submission import Submission
from diffs.model.change import Change
from diffs.model.findings import Findings
from diffs.model.paths import describe
from diffs.model.resource import without_server_fields
from diffs.model.values import Json, canonical, or_null


class Digests(NamedTuple):
    intent: str
    baseline: str
    effect: str


def intent_digest(submission: Submission, key: bytes, namespace: str = "default") -> str:
    """Covers what would be applied, however it is formatted, ordered or split into files."""
    unplaced = any(resource.namespace is None for resource in submission.resources)
    objects = (resource.body for resource in submission.resources)
    plans = (plan.content for plan in submission.terraform)
    return _digest(
        key, "intent", [{"namespace": namespace if unplaced else None}, *objects, *plans]
    )


def baseline_digest(stored: Iterable[Json], key: bytes) -> str:
    return _digest(key, "baseline", map(without_server_fields, stored))


def effect_digest(findings: Findings, key: bytes) -> str:
    """Covers what would change, but not the fields around it, which others may touch."""
    changes = (_effect(c) for c in findings.changes if c.is_notable or c.conflicts)
    rollouts = (
        [r.namespace, r.cluster, r.kind, r.topology_name, r.machines, r.certainty]
        for r in findings.rollouts
    )
    errors = ([d.code, d.address] for d in findings.diagnostics if d.severity == "error")
    return _digest(key, "effect", [*changes, *rollouts, *errors])


def _effect(change: Change) -> Json:
    fields = [[describe(f.path), f.op, or_null(f.before), or_null(f.after)] for f in change.fields]
    whole = change.after if change.before is None else None
    if change.action == "delete" and change.origin.by == "input":
        whole = change.before  # What is deleted must be what the reviewer saw.
    return [change.address, change.action, whole, fields, change.conflicts, change.details]


def _digest(key: bytes, purpose: str, items: Iterable[Json]) -> str:
    digest = hmac.new(key, purpose.encode(), "sha256")
    for item in sorted(map(canonical, items)):
        digest.update(b"\n" + item)
    return digest.hexdigest()
