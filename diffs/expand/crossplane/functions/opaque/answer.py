"""Get one answer from an opaque function, with its unknown and its secret fields marked."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Final

import orjson

from diffs.expand.crossplane.functions.opaque.calls import (
    LEFT_OUT,
    FunctionFailedError,
    OpaqueFunction,
)
from diffs.expand.crossplane.functions.opaque.secrets import RequestSecrets
from diffs.expand.crossplane.functions.opaque.unknowns import call_twice, with_fields
from diffs.expand.crossplane.functions.run import PipelineRun
from diffs.expand.crossplane.values.errors import CompositionError, UnpredictableError
from diffs.expand.crossplane.values.traced import Traced
from diffs.expand.crossplane.values.unknowns import unknown_values
from diffs.gotemplate.unknown import is_unknown
from diffs.model.paths import Path, get_at
from diffs.model.values import ABSENT, Json, Object, canonical

_CACHED_ANSWERS: Final = 64
_WRITTEN: Final = (("desired", "resources"), ("desired", "composite", "resource"), ("context",))
_HIDDEN: Final = "it fails with a message that is made from a secret"
# A program has no reason to test these, whose every value is as good as another.
_IDENTIFIERS: Final = frozenset({"metadata", "writeConnectionSecretToRef"})


@dataclass
class Answer:
    response: Object
    # Whether the function may have chosen by a value that is known only after apply.
    is_guess: bool
    secrets: RequestSecrets
    # The response to other secrets. ABSENT if the function refuses those.
    other: Json

    def secret_fields(self, path: Path) -> list[Path]:
        if not self.secrets:
            return []
        return list(self.secrets.made_in(get_at(self.response, path), get_at(self.other, path)))

    def secret_keys(self) -> Iterator[str]:
        # What lies above these is Crossplane's own structure.
        for path in _WRITTEN if self.secrets else ():
            yield from self.secrets.made_keys(get_at(self.response, path), get_at(self.other, path))


class Caller:
    def __init__(self, function: OpaqueFunction) -> None:
        self._function = function
        self._cached = lru_cache(_CACHED_ANSWERS)(self._call)

    def answer(self, request: Traced, run: PipelineRun) -> Answer:
        """Leave out the fields that the function does not read, which saves most of the work."""
        if observed := self._function.narrowed(request.body["observed"]):
            try:
                answer = self._answer(request.with_body(request.body | {"observed": observed}), run)
                if LEFT_OUT.encode() not in canonical(answer.response):
                    return answer
            except CompositionError as error:
                if error.code == "unknown-function":  # It hit a limit, and would hit that again.
                    raise
        return self._answer(request, run)

    def _answer(self, request: Traced, run: PipelineRun) -> Answer:
        secrets = RequestSecrets(request, self._function.text.words)
        try:
            response, is_guess = self._with_unknowns(request.body, run)
        except FunctionFailedError as error:
            raise self._failure(error, request.body, secrets, run) from None
        other: Json = ABSENT
        with suppress(FunctionFailedError):
            other = self._with_unknowns(secrets.other_request(), run)[0] if secrets else response
        keys = unknown_keys(request.body)
        is_guess = is_guess or (bool(keys) and self._function.may_branch_on(keys))
        return Answer(response, is_guess, secrets, other)

    def _call(self, request: str) -> str:
        return canonical(self._function(orjson.loads(request))).decode()

    def _with_unknowns(self, request: Object, run: PipelineRun) -> tuple[Object, bool]:
        def call(text: str) -> str:
            started = time.monotonic()
            answer = self._cached(text)
            run.budget.wait(time.monotonic() - started)
            run.budget.spend(len(answer))
            return answer

        filled = with_fields(request, self._function.text)
        try:
            return call_twice(call, filled, run.generated_names)
        except FunctionFailedError as error:
            # The function may expect a number or a list, where all that can be made up is text.
            if error.is_certain or (bare := with_fields(request, None)) == filled:
                raise
        return call_twice(call, bare, run.generated_names)[0], True

    def _failure(
        self, error: FunctionFailedError, request: Object, secrets: RequestSecrets, run: PipelineRun
    ) -> CompositionError:
        message = error.message
        if (
            secrets
            and not error.is_certain
            and self._error(secrets.other_request(), run) != message
        ):
            message = _HIDDEN
        if error.is_certain or self._fails_regardless(error, request, run):
            return CompositionError(error.preface + message, error.where)
        message = f"it fails on a value that is known only after apply ({error.preface}{message})"
        return UnpredictableError("template", message, error.where)

    def _fails_regardless(
        self, error: FunctionFailedError, request: Object, run: PipelineRun
    ) -> bool:
        """Say whether the function fails alike before any resource exists."""
        if not unknown_keys(request):
            return True
        xr = dict(request["observed"]["composite"]["resource"])
        xr.pop("status", None)
        early = request | {"observed": {"composite": {"resource": xr}}}
        return not unknown_keys(early) and self._error(early, run) == error.message

    def _error(self, request: Object, run: PipelineRun) -> str | None:
        try:
            self._with_unknowns(request, run)
        except FunctionFailedError as error:
            return error.message
        return None


def unknown_keys(request: Object) -> frozenset[str]:
    """Name the keys that unknown values lie under. A status stands for all that is in it."""
    found = set()
    for path, value in unknown_values(request).items():
        names = [step for step in path if isinstance(step, str)]
        if "status" in names[3:5] and names[0] == "observed":
            found.add("status")
        elif names[-1] == "connectionDetails" and is_unknown(value):
            found.add("ConnectionDetails")
        elif _IDENTIFIERS.isdisjoint(names):
            found.add(names[0] if names[0] == "credentials" else names[-1])
    return frozenset(found)
