"""Digests of a plan. They are keyed, so that none can confirm a guess at a secret."""

import hmac
import posixpath
from collections.abc import Iterable, Iterator
from typing import Final, NamedTuple

from diffs.inputs.submission import Intent, Submission
from diffs.model.change import Change
from diffs.model.findings import Findings
from diffs.model.paths import describe
from diffs.model.resource import without_server_fields
from diffs.model.values import Json, canonical, or_null
from diffs.remote.usage import pins_of

# How much of an intent digest depends on the input alone. The gate looks plans up by that part.
INPUT_DIGITS: Final = 32


class Digests(NamedTuple):
    intent: str
    baseline: str
    effect: str


def intent_digest(submission: Submission, key: bytes, namespace: str = "default") -> str:
    """Cover what would be applied: the objects however they are written, or else the files.

    The second half also covers the content of each remote source that was used.
    """
    pins = pins_of(submission.remote)
    intent = submission.intent() if submission.intent else Intent(submission.resources)
    found = (plan for plan in submission.terraform if plan not in intent.plans)
    plans = (plan.content for plan in (*intent.plans, *found))
    unplaced = intent.files or any(resource.namespace is None for resource in intent.objects)
    objects = (resource.body for resource in intent.objects)
    placing = {"namespace": namespace if unplaced else None}
    own = _digest(key, "intent", [placing, *objects, *plans, *_files(intent)])
    whole = _digest(key, "sources", [own, pins]) if pins else own
    return own[:INPUT_DIGITS] + whole[INPUT_DIGITS:]


def _files(intent: Intent) -> Iterator[Json]:
    """Name the files from the folder that holds them all, which every upload has somewhere."""
    if intent.files:
        yield from filter(None, [intent.options])
        top = posixpath.commonpath([posixpath.dirname(file.path) for file in intent.files])
        for file in intent.files:
            yield [
                "file",
                ascii(posixpath.relpath(file.path, top)),
                file.tree.fingerprint(file.path).hex(),
            ]
        yield from (["root", ascii(posixpath.relpath(path, top))] for path in intent.submitted)
        for pair in intent.links:
            yield ["link", *(ascii(posixpath.relpath(path, top)) for path in pair)]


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
