"""Note the workloads that keep the old value of an edited ConfigMap or Secret."""

from collections.abc import Iterator
from typing import Final

from diffs.assess.edited_line import edited_line
from diffs.assess.references.graph import Graph, Reference, mounts_of
from diffs.assess.references.selection import replicas
from diffs.assess.references.worlds import Worlds, title, titles
from diffs.model.diagnostic import Diagnostic
from diffs.model.resource import Address
from diffs.model.values import Object, as_map, dig

# Each run of a Job or CronJob reads the value afresh.
_SHORT_LIVED: Final = ("Job", "CronJob")
_RELOADER: Final = "reloader.stakater.com"


def stale_readers(worlds: Worlds, graph: Graph) -> Iterator[Diagnostic]:
    for address, old, new in worlds.edited("ConfigMap", "Secret"):
        if not (old and new and address.group == ""):
            continue
        was, becomes = _data(old), _data(new)
        keys = {key for key in was.keys() | becomes.keys() if was.get(key) != becomes.get(key)}
        readers = [
            reference
            for reference in (graph.referrers(address) if keys else ())
            if (reference.part is None or reference.part in keys)
            and _keeps_running(worlds, reference, new)
        ]
        once = {reference.source for reference in readers if reference.need.read == "once"}
        files = {r.source for r in readers if r.source not in once and _is_refreshed(worlds, r)}
        if once or files:
            change = worlds.edits[address]
            line = next(iter(edited_line(change, "data", "Data")), change.origin)
            message = _message(address, once, files)
            yield Diagnostic("note", "not-restarted", message, change.address, line.file, line.line)


def _data(body: Object) -> Object:
    return {
        k: v for at in ("data", "binaryData", "stringData") for k, v in as_map(body.get(at)).items()
    }


def _message(address: Address, once: set[Address], files: set[Address]) -> str:
    sentences = [f"Editing {title(address)} restarts nothing."]
    if once:
        sentences.append(f"The running pods of {titles(once)} keep the old value.")
    if files:
        sentences.append(
            f"The pods of {titles(files)} get the new files, but may not read them again."
        )
    return " ".join([*sentences, "To use the new value, run kubectl rollout restart."])


def _keeps_running(worlds: Worlds, reference: Reference, edited: Object) -> bool:
    source = reference.source
    if not reference.need.read or source.kind in _SHORT_LIVED:
        return False
    body, change = worlds.after.get(source) or {}, worlds.edits.get(source)
    if change and (
        change.action != "update" or any(f.path[:2] == ("spec", "template") for f in change.fields)
    ):
        return False
    return replicas(body) > 0 and not _is_reloaded(body, reference.target, edited)


def _is_refreshed(worlds: Worlds, reference: Reference) -> bool:
    mounts = mounts_of(worlds.after.get(reference.source) or {})
    target = reference.target.kind, reference.target.name
    return any((kind, name) == target and "subPath" not in m for kind, name, _, m in mounts)


def _is_reloaded(workload: Object, target: Address, edited: Object) -> bool:
    """Tell whether Stakater's Reloader or Wave restarts the workload for this object."""
    marks = _annotations(dig(workload, "spec", "template")) | _annotations(workload)
    if marks.get("wave.pusher.com/update-on-config-change") == "true":
        return True
    kind, own = target.kind.lower(), _annotations(edited)

    def lists(key: str) -> bool:
        return target.name in map(str.strip, str(marks.get(key, "")).split(","))

    if own.get(f"{_RELOADER}/ignore") == "true" or lists(f"{kind}s.exclude.{_RELOADER}/reload"):
        return False
    # Reloader takes each name for a regular expression. Any such pattern is trusted to match.
    has_pattern = not set("*+[|").isdisjoint(str(marks.get(f"{kind}.{_RELOADER}/reload")))
    return (
        "true" in (marks.get(f"{_RELOADER}/auto"), marks.get(f"{kind}.{_RELOADER}/auto"))
        or has_pattern
        or lists(f"{kind}.{_RELOADER}/reload")
        or marks.get(f"{_RELOADER}/search") == own.get(f"{_RELOADER}/match") == "true"
    )


def _annotations(body: Object | None) -> Object:
    return as_map(dig(body, "metadata", "annotations"))
