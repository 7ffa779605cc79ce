"""Run one step of an opaque function as Crossplane does: until its requirements stop changing."""

from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from typing import Final

import orjson

from diffs.expand.crossplane.functions.opaque.answer import Answer, Caller
from diffs.expand.crossplane.functions.opaque.calls import Explanation, OpaqueFunction
from diffs.expand.crossplane.functions.requirements import (
    MAX_FETCHES,
    listed_selectors,
    note_missing,
    selector_of,
)
from diffs.expand.crossplane.functions.run import (
    HiddenLogic,
    PipelineRun,
    ResourceSelector,
    RunDiagnostic,
)
from diffs.expand.crossplane.functions.template_request import (
    RequiredResources,
    build_request,
    fetch,
    place,
)
from diffs.expand.crossplane.values.budget import CompositionBudget
from diffs.expand.crossplane.values.errors import CompositionError, UnpredictableError
from diffs.expand.crossplane.values.secrets import secret_paths
from diffs.expand.crossplane.values.traced import CauseFinder, Traced
from diffs.gotemplate.unknown import MARKER
from diffs.load.excerpt import Excerpt
from diffs.model.paths import Path, get_at, leaves
from diffs.model.provenance import Cause
from diffs.model.values import ABSENT, Json, Object, as_list, as_map, dig

# The fields of a request that answer each field of a response's requirements.
_ANSWERED_IN: Final = {"extraResources": "extraResources", "resources": "requiredResources"}
_CACHED_BODIES: Final = 256
# About what the budget charges for the nodes of a parsed body.
_COST_OF_A_BYTE: Final = 3
_Asked = dict[str, dict[str, ResourceSelector]]


class OpaqueStep:
    def __init__(self, step: Excerpt, function: OpaqueFunction) -> None:
        self._step, self._function, self._caller = step, function, Caller(function)
        self._title = f'the function of step "{step["step"].value}"'
        # Most resources are the same in each reconcile.
        self._examined = lru_cache(_CACHED_BODIES)(_examine)
        written = step["input"].value
        # Changing a whole program would only break it. A secret in its text is found by its name.
        found = secret_paths(written)
        self._secret_inputs = [path for path in found if "\n" not in str(get_at(written, path))]

    def __call__(self, run: PipelineRun) -> None:
        self._function.prepare(run)
        run.watches_everything |= self._function.reads_observed
        given = dict(listed_selectors(self._step))
        asked: _Asked = {"extraResources": {}, "resources": given}
        for _ in range(MAX_FETCHES + 1):
            required = {field: fetch(selectors, run) for field, selectors in asked.items()}
            request = self._request(run)
            for field, found in required.items():
                for name, items in found.items():
                    place(request, (_ANSWERED_IN[field], name), items)
            try:
                answer = self._caller.answer(request, run)
            except CompositionError:
                self._require_known(asked, required, run)
                raise
            run.lookup.secrets.update(answer.secret_keys())
            self._take_context(answer, request, run)
            previous, asked = asked, _requirements(answer.response, given)
            if asked == previous:
                break
        else:
            raise self._step.error("the function asks for different resources on every run")
        for field, selectors in asked.items():
            note_missing(self._title, selectors, required[field], self._step, run)
        if answer.is_guess or MARKER in repr(asked):
            self._guess("may branch on a value that is known only after apply", run)
        logic = partial(self._function.hidden_logic, request.body)
        where = self._step["functionRef"].cause()
        run.hidden_logic[self._step["step"].value] = HiddenLogic(where, logic)
        self._take_desired(answer, request, run)
        run.diagnostics += self._warnings(answer)

    def _request(self, run: PipelineRun) -> Traced:
        function, written = self._function, self._step["input"]
        request = build_request(
            run, self._step, {}, function.reads_connection_details, function.reads_observed
        )
        request.record(("input",), written.causes, self._secret_inputs, merged=True)
        request.body |= function.extra_fields()
        return request

    def _require_known(
        self, asked: _Asked, required: dict[str, RequiredResources], run: PipelineRun
    ) -> None:
        """Blame a failure on an object that the plan cannot see, if there is one."""
        known = len(run.unknowns)
        for field, selectors in asked.items():
            note_missing(self._title, selectors, required[field], self._step, run)
        if run.unknowns[known:]:
            raise run.unknowns[known]

    def _guess(self, what: str, run: PipelineRun) -> None:
        where = self._step["functionRef"].cause()
        run.unknowns.append(UnpredictableError("template", f"{self._title} {what}", where))

    def _take_context(self, answer: Answer, request: Traced, run: PipelineRun) -> None:
        run.context = {
            key: self._traced(answer, request, ("context", key), run.context.get(key), run)
            for key in as_map(answer.response.get("context"))
        }

    def _take_desired(self, answer: Answer, request: Traced, run: PipelineRun) -> None:
        desired = as_map(answer.response.get("desired"))
        path: Path = ("desired", "composite", "resource")
        run.composite = self._traced(answer, request, path, run.composite, run)
        run.connection_details = as_map(dig(desired, "composite", "connectionDetails"))
        earlier, run.desired, run.ready = run.desired, {}, {}
        for name, entry in as_map(desired.get("resources")).items():
            if MARKER in name:
                self._guess("names a resource by a value that is known only after apply", run)
                continue
            path = ("desired", "resources", name, "resource")
            run.desired[name] = self._traced(answer, request, path, earlier.get(name), run)
            if entry.get("ready") in ("READY_TRUE", "READY_FALSE"):
                run.ready[name] = entry["ready"] == "READY_TRUE"

    def _traced(
        self, answer: Answer, request: Traced, path: Path, earlier: Traced | None, run: PipelineRun
    ) -> Traced:
        """Credit this step only with the fields that it changed."""
        body = get_at(answer.response, path)
        text, named = self._examined(orjson.dumps({} if body is ABSENT else body))
        run.budget.spend(_COST_OF_A_BYTE * len(text))
        body = orjson.loads(text)
        if earlier and earlier.body == body:
            return earlier
        name = str(path[2]) if path[:2] == ("desired", "resources") else ""
        why = partial(self._function.explain, Explanation(request, name, body))
        secret = [*answer.secret_fields(path), *named]
        if not (earlier and earlier.body):
            return Traced(body, why, secret)
        traced = earlier.with_body(body)
        for at, value in leaves(body):
            if get_at(earlier.body, at) != value:
                traced.record(at, partial(_below, why, at))
        traced.sensitive.update(secret)
        return traced

    def _warnings(self, answer: Answer) -> Iterator[RunDiagnostic]:
        for index, result in enumerate(as_list(answer.response.get("results"))):
            if result.get("severity") == "SEVERITY_WARNING":
                is_secret = answer.secret_fields(("results", index))
                text = (
                    "a message that is made from a secret" if is_secret else result.get("message")
                )
                message = f"{self._title} warns: {' '.join(str(text).split())[:600].rstrip('.')}"
                where = self._step["functionRef"].cause()
                yield RunDiagnostic("warning", "function-warning", message, where)


def _examine(text: bytes) -> tuple[bytes, list[Path]]:
    """Give a body as plain JSON, and the fields that are secret by their name or form."""
    body = CompositionBudget().plain(orjson.loads(text))
    return orjson.dumps(body), secret_paths(body)


def _below(why: CauseFinder, path: Path, rest: Path) -> Iterable[Cause]:
    return why(path + rest)


def _requirements(response: Object, given: dict[str, ResourceSelector]) -> _Asked:
    def selector(written: Json) -> ResourceSelector:
        labels = {"matchLabels": dig(written, "matchLabels", "labels")}
        return selector_of(as_map(written) | labels, "matchName")

    found = {
        field: {n: selector(w) for n, w in as_map(dig(response, "requirements", field)).items()}
        for field in _ANSWERED_IN
    }
    return found | {"resources": given | found["resources"]}
