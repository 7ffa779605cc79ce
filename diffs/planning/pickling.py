"""Pickle findings quickly, to pass them between topoplan's own processes."""

import io
import pickle
from collections.abc import Callable
from dataclasses import fields
from operator import attrgetter
from typing import Any

from diffs.model.change import Change, FieldChange
from diffs.model.provenance import Cause, Origin


def _by_constructor(kind: type) -> Callable[[Any], Any]:
    values = attrgetter(*(field.name for field in fields(kind)))
    return lambda item: (kind, values(item))


# pickle's default for slotted dataclasses is several times slower, and these are the most numerous.
# Fields are stored by position, so add new fields last, with a default.
_REDUCERS: dict[type, Callable[[Any], Any]] = {
    kind: _by_constructor(kind) for kind in (Change, FieldChange, Origin, Cause)
}


def pickled(value: object) -> bytes:
    buffer = io.BytesIO()
    pickler = pickle.Pickler(buffer, pickle.HIGHEST_PROTOCOL)
    pickler.dispatch_table = _REDUCERS
    pickler.dump(value)
    return buffer.getvalue()
