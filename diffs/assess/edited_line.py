"""Find the edited line that a risk should cite."""

from diffs.model.change import Change, FieldChange
from diffs.model.paths import describe
from diffs.model.provenance import Cause
from diffs.model.values import canonical, or_null


def edited_line(change: Change, *hints: str | None) -> tuple[Cause, ...]:
    """Cite the changed field whose path or value has the earliest hint, or else the object."""
    explained = [field for field in change.fields if field.because]
    for hint in filter(None, hints):
        for text_of in (_path, _values):
            if field := next((f for f in explained if hint in text_of(f)), None):
                return field.because[:1]
    origin = change.origin
    is_gone = change.action == "delete"
    return (Cause(origin.file, origin.line, old_version=is_gone),) if origin.file else ()


def _path(field: FieldChange) -> str:
    return describe(field.path)


def _values(field: FieldChange) -> str:
    return canonical([or_null(field.before), or_null(field.after)]).decode()
