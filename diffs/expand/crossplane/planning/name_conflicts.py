"""Finds composed resources that have the same name. No single unit can see such a conflict."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from diffs.model.change import Change
from diffs.model.diagnostic import Diagnostic, Severity
from diffs.model.findings import Findings
from diffs.model.resource import Address, group_of
from diffs.model.values import RANDOM_SUFFIX


class _Writer(NamedTuple):
    """Holds positions in the findings: a composite's in `owners`, and its write's in `changes`."""

    owner: int
    change: int


def report_name_conflicts(findings: Findings) -> None:
    """Rejects a composite's write to an object that another composite controls."""
    writers: dict[Address, list[_Writer]] = defaultdict(list)
    for writer in _writers(findings):
        change = findings.changes[writer.change]
        if change.action not in ("delete", "rejected") and _has_fixed_name(change):
            group = group_of(change.api_version or "")
            writers[Address(group, change.kind, change.namespace, change.name)].append(writer)
    for address, rivals in writers.items():
        # The composite that already has the object keeps it.
        first, *others = sorted(rivals, key=lambda w: _claim_order(findings.changes[w.change]))
        for other in others:
            if findings.changes[other.change].action != "unchanged":
                _report(findings, address, first, other)


def _writers(findings: Findings) -> Iterator[_Writer]:
    # Rivals can share an address, so pair composites with changes in the order of their units.
    owners: dict[tuple[str | None, str], deque[int]] = defaultdict(deque)
    for index, owner in enumerate(findings.owners):
        for address in owner.changes if owner.by == "crossplane" else ():
            owners[owner.name, address].append(index)
    for index, change in enumerate(findings.changes if owners else ()):
        if waiting := owners.get((change.origin.owner, change.address)):
            yield _Writer(waiting.popleft(), index)


def _has_fixed_name(change: Change) -> bool:
    return RANDOM_SUFFIX not in f"{change.namespace}/{change.name}"


def _claim_order(change: Change) -> int:
    return ("unchanged", "update", "replace", "create").index(change.action)


def _report(findings: Findings, address: Address, first: _Writer, other: _Writer) -> None:
    owner, change = findings.owners[other.owner], findings.changes[other.change]
    kept = findings.changes[first.change]
    severity: Severity
    if first.owner == other.owner:
        severity, code = "warning", "name-conflict"
        message = (
            f"{owner.kind} {owner.name} composes {address} twice, so each resource overwrites the "
            "other. Give them different names."
        )
    else:
        severity, code = "error", "rejected"
        message = (
            f"{findings.owners[first.owner].address} and {owner.address} both compose {address}, "
            "and only one composite can control an object. Give each resource its own name."
        )
        listed = f"{address}@{owner.address}" if change.address == kept.address else change.address
        addresses = tuple(listed if a == change.address else a for a in owner.changes)
        findings.owners[other.owner] = replace(owner, changes=addresses)
        change = replace(change, address=listed, action="rejected", error=message)
        findings.changes[other.change] = change
    origin = change.origin
    findings.diagnostics.append(
        Diagnostic(severity, code, message, change.address, origin.file, origin.line)
    )
