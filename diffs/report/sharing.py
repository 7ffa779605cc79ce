"""Say which objects and scopes share an edit, and which copy of an object is the odd one out."""

from collections.abc import Iterator, Sequence
from typing import Final

from diffs.model.change import Change
from diffs.model.scopes import name_scopes, without_scope
from diffs.model.values import ABSENT, SENSITIVE, canonical
from diffs.model.wording import count, some_of
from diffs.report.grouping import Edit

_MOST_IN_HEADING: Final = 6
_MOST_IN_SENTENCE: Final = 50


def with_headings(edits: Sequence[Edit]) -> Iterator[tuple[str, Edit]]:
    """Give a heading to each edit whose scopes differ from those of the edit before it."""
    scopes: tuple[str, ...] = ()
    for edit in edits:
        # Terraform's changes have no scope, and must not pass for those of the scope above.
        where = name_scopes(edit.scopes, _MOST_IN_HEADING) or edit.first.producer.label
        yield "" if edit.scopes == scopes else f"In {where}", edit
        scopes = edit.scopes


def likeness(edit: Edit) -> str:
    """Start a sentence about the edit. Hidden values look alike even when they differ."""
    first = edit.first
    values = [v for f in first.fields for v in (f.before, f.after) if v is not ABSENT]
    is_hidden = SENSITIVE.encode() in canonical(values or [first.before, first.after])
    return "The same edit, apart from hidden values," if is_hidden else "The same edit"


def repetition(edit: Edit, below_heading: bool = False) -> str:
    """Say where else the edit is made, without a full stop. Empty if it is made once."""
    if len(edit.changes) == 1:
        return ""
    if len(edit.objects) == 1:
        if below_heading and len(edit.scopes) <= _MOST_IN_HEADING + 1:
            return f"{likeness(edit)} in each of these {len(edit.scopes)} scopes"
        return f"{likeness(edit)} in {name_scopes(edit.scopes, _MOST_IN_SENTENCE)}"
    kinds = len({change.kind for change in edit.changes})
    of_kinds = f" ({kinds:,} kinds in all)" if kinds > 1 else ""
    across = f", across {len(edit.scopes):,} scopes" if len(edit.scopes) > 1 else ""
    return f"{likeness(edit)} in {count(len(edit.objects) - 1, 'more object')}{of_kinds}{across}"


def object_names(edit: Edit) -> list[str]:
    """Name each object of the edit, with its scopes unless it is in all of the edit's scopes."""
    return [
        address
        if len(copies) >= len(edit.scopes)
        else f"{address} in {name_scopes(copy.scope for copy in copies)}"
        for address, copies in edit.objects.items()
    ]


def exceptions(edit: Edit) -> Iterator[tuple[str, Change]]:
    """Yield a sentence about each sort of odd one out, with the first change that it names."""
    for verdict, is_notable in (("Changed differently", True), ("Not changed", False)):
        odd = [change for change in edit.odd_ones if change.is_notable == is_notable]
        if odd and len(edit.objects) == 1:
            yield f"{verdict} in {name_scopes((change.scope for change in odd), 6)}.", odd[0]
        elif odd:
            names = [f"{without_scope(c.scope, c.address)} in {c.scope}" for c in odd]
            yield f"{verdict}: {some_of(names)}.", odd[0]
