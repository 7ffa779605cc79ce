"""Define an opaque function: a RunFunctionRequest goes in as JSON, and a response comes out."""

from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass
from typing import Final, Protocol

from diffs.expand.crossplane.functions.opaque.source_text import SourceText
from diffs.expand.crossplane.functions.run import PipelineRun
from diffs.expand.crossplane.values.errors import NOWHERE
from diffs.expand.crossplane.values.traced import Traced
from diffs.model.paths import Path, describe, get_at, leaves
from diffs.model.provenance import Cause
from diffs.model.values import Json, Object, as_map

XR: Final = ("observed", "composite", "resource")
# Marks where a request lacks something that the function does not read.
LEFT_OUT: Final = "left-out-by-topoplan"
_INPUTS: Final = (
    (*XR, "spec"),
    (*XR, "metadata"),
    ("input",),
    ("context",),
    ("requiredResources",),
    ("extraResources",),
)
_MOST_INPUTS: Final = 3


class FunctionFailedError(Exception):
    """The function returns a fatal result. Its message may hold secrets, and its preface not."""

    def __init__(
        self, message: str, where: Cause = NOWHERE, preface: str = "", is_certain: bool = False
    ) -> None:
        super().__init__(message)
        self.message, self.where, self.preface = message, where, preface
        # It fails whatever the request holds.
        self.is_certain = is_certain


@dataclass(frozen=True)
class Explanation:
    """Holds what there is to explain a field by: the request, and one object of the response."""

    request: Traced
    name: str
    body: Json

    def inputs(self, value: Json, words: Set[str] | None) -> Iterator[tuple[str, Iterable[Cause]]]:
        """Yield the inputs that the source names with these words, or else that equal the value."""
        found = [
            path
            for path, given in self._leaves()
            if (_key(path) in words if words is not None else _is_copy(given, value))
        ]
        copies = [path for path in found if _is_copy(get_at(self.request.body, path), value)]
        named = [path for path in found if path[: len(XR) + 1] != (*XR, "metadata")]
        for path in (copies or named)[:_MOST_INPUTS]:
            yield (
                describe(path[len(XR) :] if path[0] == XR[0] else path),
                self.request.why(path)(()),
            )

    def _leaves(self) -> Iterator[tuple[Path, Json]]:
        for top in _INPUTS:
            for key, part in as_map(get_at(self.request.body, top)).items():
                if key not in ("resourceRefs", "managedFields", "crossplane", "apiVersion", "kind"):
                    yield from leaves(part, (*top, key))


class OpaqueFunction(Protocol):
    # Whatever is known of its source. It shows which fields of a status the function reads.
    text: SourceText

    @property
    def reads_observed(self) -> bool:
        """Say whether the function may look at the composed resources that exist."""

    @property
    def reads_connection_details(self) -> bool: ...

    def prepare(self, run: PipelineRun) -> None:
        """Raise UnpredictableError if the function cannot run."""

    def narrowed(self, observed: Object) -> Object | None:
        """Leave out of the observed state what the function does not read, if that is known."""

    def extra_fields(self) -> Object:
        """Give what the request should hold besides Crossplane's fields."""

    def may_branch_on(self, keys: frozenset[str]) -> bool:
        """Say whether the function may test a value that lies under one of these keys."""

    def hidden_logic(self, request: Object) -> Json:
        """Give the code whose effect a made-up value may hide, with the inputs that it reads."""

    def explain(self, explanation: Explanation, path: Path) -> Iterator[Cause]: ...

    def __call__(self, request: Object) -> Object:
        """Raise FunctionFailedError for a fatal result. The request holds no unknown value."""


def _key(path: Path) -> str:
    return next(step for step in reversed(path) if isinstance(step, str))


def _is_copy(given: Json, value: Json) -> bool:
    if isinstance(given, str) and isinstance(value, str) and len(given) > 2:
        return given in value
    return type(given) in (str, int, float) and str(given) == str(value)
