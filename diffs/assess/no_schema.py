"""Merge the `no-schema` notes of a plan into one note that names every kind."""

from collections.abc import Sequence

from diffs.model.diagnostic import Diagnostic
from diffs.model.no_schema import NO_SCHEMA, kinds_named_in, no_schema_message


def merge_no_schema_notes(diagnostics: Sequence[Diagnostic]) -> tuple[Diagnostic, ...]:
    """Warnings with this code stay apart: each names an object that the cluster may refuse."""
    notes = dict.fromkeys(
        d for d in diagnostics if d.code == NO_SCHEMA and kinds_named_in(d.message)
    )
    if len(notes) < 2:
        return tuple(diagnostics)
    kinds = sorted({kind for note in notes for kind in kinds_named_in(note.message)})
    merged = Diagnostic("note", NO_SCHEMA, no_schema_message(kinds))
    return (*(d for d in diagnostics if d not in notes), merged)
