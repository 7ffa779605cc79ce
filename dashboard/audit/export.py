"""The log as JSON Lines or CSV, a line at a time."""

import csv
import io
from collections.abc import Iterable, Iterator

import orjson

from dashboard.audit.models import Entry
from diffs.model.invisible import spell_out

COLUMNS = (
    *("seq", "at", "actor", "action", "subject", "target", "plan", "reason", "details"),
    *("previous_hash", "hash"),
)
# Spreadsheets also take the full-width forms of = + - @ for the start of a formula.
_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def json_lines(entries: Iterable[Entry]) -> Iterator[bytes]:
    for entry in entries:
        yield orjson.dumps(entry.document(), option=orjson.OPT_APPEND_NEWLINE)


def csv_lines(entries: Iterable[Entry]) -> Iterator[bytes]:
    # Without the byte order mark, Excel reads UTF-8 as the local code page.
    yield "\ufeff".encode() + _csv_line(COLUMNS)
    for entry in entries:
        cells = {**entry.document(), "details": entry.details}
        yield _csv_line(_inert(spell_out(str(cells[column]))) for column in COLUMNS)


def _csv_line(cells: Iterable[str]) -> bytes:
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(cells)
    return line.getvalue().encode()


def _inert(cell: str) -> str:
    is_live = cell.startswith(("\t", "\r", "\n")) or cell.lstrip().startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_live else cell
