"""Checking the chain from its first entry."""

from dataclasses import dataclass, field

from django.db import DataError

from dashboard.audit.log import next_seal, seal_key
from dashboard.audit.models import GENESIS, Entry, Head
from dashboard.core.paging import in_batches
from diffs.model.values import canonical


@dataclass
class Verdict:
    entries: int = 0
    last_hash: str = GENESIS
    problems: list[str] = field(default_factory=list)


def verify(anchor: str | None = None) -> Verdict:
    """`anchor` is a hash noted earlier. Its absence shows that an old backup was restored."""
    # Read in this order, an entry that is appended meanwhile is not taken for a forgery.
    highest = Entry.objects.values_list("seq", flat=True).last() or 0
    head, key = Head.objects.first() or Head(), seal_key()
    verdict, seal, last_seq, anchored = Verdict(), GENESIS, 0, anchor is None
    try:
        for entry in in_batches(Entry.objects.filter(seq__lte=max(highest, head.seq)), "seq"):
            verdict.problems += _problems_of(entry, last_seq, verdict.last_hash)
            verdict.entries += 1
            verdict.last_hash, last_seq = entry.hash, entry.seq
            seal = next_seal(key, seal, entry.hash)
            anchored = anchored or entry.hash == anchor
    except (AttributeError, TypeError, ValueError, DataError):
        # SQLite stores any value in any column, and PostgreSQL has dates that Python lacks.
        verdict.problems.append(f"An entry after {last_seq} was edited: it cannot be read.")
        return verdict
    if last_seq < head.seq:
        verdict.problems.append(_missing(last_seq + 1, head.seq))
    elif (last_seq, verdict.last_hash) != (head.seq, head.hash):
        verdict.problems.append(f"The log should end at entry {head.seq}, with hash {head.hash}.")
    if seal != head.seal and not verdict.problems:
        verdict.problems.append("The seal does not match: the log was shortened or rewritten.")
    if not anchored:
        verdict.problems.append(f"No entry has the hash {anchor}.")
    return verdict


def _problems_of(entry: Entry, last_seq: int, last_hash: str) -> list[str]:
    problems = []
    if entry.seq > last_seq + 1:
        problems.append(_missing(last_seq + 1, entry.seq - 1))
    elif entry.previous_hash != last_hash:
        problems.append(f"Entry {entry.seq} does not follow entry {last_seq}.")
    # The hash covers what the details mean, so a repeated key could hide in their text.
    if entry.computed_hash() != entry.hash or entry.details != canonical(entry.facts).decode():
        problems.append(f"Entry {entry.seq} was edited or moved: it does not match its hash.")
    return problems


def _missing(first: int, last: int) -> str:
    if first == last:
        return f"Entry {first} is missing."
    return f"Entries {first} to {last} are missing."
