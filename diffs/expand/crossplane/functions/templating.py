"""Implements function-go-templating."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Final

from diffs.expand.crossplane.functions.environment import overlay
from diffs.expand.crossplane.functions.requirements import (
    MAX_FETCHES,
    listed_selectors,
    note_missing,
    selector_of,
)
from diffs.expand.crossplane.functions.run import (
    ENVIRONMENT,
    HiddenLogic,
    PipelineRun,
    ResourceSelector,
    RunDiagnostic,
)
from diffs.expand.crossplane.functions.template_functions import EXTRA_RESOURCES, FUNCTIONS, PREFIX
from diffs.expand.crossplane.functions.template_output import TemplateOutput
from diffs.expand.crossplane.functions.template_request import (
    RequiredResources,
    build_request,
    fetch,
    place,
)
from diffs.expand.crossplane.values.errors import CompositionError, PatchError, UnpredictableError
from diffs.expand.crossplane.values.traced import Traced
from diffs.gotemplate import Dialect, FailCalledError, Rendered, TemplateError, compile_template
from diffs.gotemplate.unknown import MARKER
from diffs.load.excerpt import Excerpt
from diffs.model.provenance import Cause
from diffs.model.values import as_map, dig

_INPUT: Final = {
    "source": str,
    "inline": {"template": str, "templates": [str]},
    "environment": {"key": str},
    "delims": {"left": str, "right": str},
    "options": [str],
}
_META: Final = "meta.gotemplating.fn.crossplane.io/v1alpha1"
_MISSING_KEY: Final = [f"missingkey={mode}" for mode in ("default", "invalid", "zero", "error")]
_SEPARATOR: Final = "\n---\n"


class GoTemplating:
    def __init__(self, step: Excerpt) -> None:
        self._step = step
        self._input = written = step["input"]
        written.check(_INPUT, strict=False, label="the input")
        options = written["options"].value or ["missingkey=default"]
        if not set(options) <= set(_MISSING_KEY):
            raise written["options"].error(f"options must be among {', '.join(_MISSING_KEY)}")
        left, right = written["delims"]["left"].value, written["delims"]["right"].value
        self._dialect = Dialect(
            sprig="all",
            integers=True,
            missing_key_is_error=options[-1] == "missingkey=error",
            delimiters=(left, right) if left and right else ("{{", "}}"),
            include=True,
            functions=FUNCTIONS,
        )
        inline = written["inline"]
        self._parts = (
            [inline["template"]] if inline["template"].value else list(inline["templates"])
        )

    def __call__(self, run: PipelineRun) -> None:
        run.watches_everything = True
        source = self._source(run)
        asked = given = dict(listed_selectors(self._step))
        for _ in range(MAX_FETCHES + 1):
            required = fetch(asked, run)
            request = build_request(run, self._step, required, "onnectionDetails" in source)
            rendered = self._render(source, request, run)
            objects = list(TemplateOutput(rendered, request, self._place).objects())
            previous, asked = asked, given | dict(_requirements(objects))
            if asked == previous:
                break
        else:
            raise self._input.error("the template asks for different resources on every run")
        self._note_unknowns(rendered, asked, required, run)
        if ".status.conditions" in source:  # A base revision's composite has no conditions.
            logic = HiddenLogic(self._input.cause(), lambda: source)
            run.hidden_logic[self._step["step"].value] = logic
        for item in objects:
            _handle_document(item, run)
        _keep_in_context(required, run)

    def _source(self, run: PipelineRun) -> str:
        kind = self._input["source"]
        if kind.value == "Inline" and self._parts:
            return _SEPARATOR.join(part.value for part in self._parts)
        if kind.value == "Environment":
            environment = run.context.get(ENVIRONMENT)
            text = dig(environment and environment.body, self._input["environment"]["key"].value)
            if not isinstance(text, str):
                raise kind.error("the environment has no template under environment.key")
            return text
        if kind.value in ("FileSystem", None):
            message = "function-go-templating reads its templates from its own file system"
            raise UnpredictableError("function", message, kind.cause())
        raise kind.error("it needs `source: Inline` and inline.template or inline.templates")

    def _render(self, source: str, request: Traced, run: PipelineRun) -> Rendered:
        try:
            template = compile_template(source, self._dialect)
            rendered = template.render(request.body, run.generated_names, tag=True)
        except TemplateError as error:
            if isinstance(error, FailCalledError) and any(map(request.secrets_below, error.reads)):
                error.cause = "it calls `fail` with a message that is made from a secret"
            raise CompositionError(str(error), self._place(error.line or 1)) from None
        run.budget.spend(8 * len(rendered.text) + rendered.work)
        run.budget.check_clock()
        return rendered

    def _place(self, line: int) -> Cause:
        name = f"{self._step['step'].value}, template line {line}"
        for part in self._parts if self._input["source"].value == "Inline" else ():
            lines = part.value.count("\n") + 1
            if line <= lines:
                start = part.cause()
                # Assume that a template of several lines is a YAML block, which starts one line
                # below its key.
                in_block = lines > 1 and not (start.file or "").endswith(".json")
                return Cause(start.file, start.line and start.line + line * in_block, name)
            line -= lines + 1
        return replace(self._input.cause(), patch=name)

    def _note_unknowns(
        self,
        rendered: Rendered,
        asked: dict[str, ResourceSelector],
        required: RequiredResources,
        run: PipelineRun,
    ) -> None:
        step = f'the template of step "{self._step["step"].value}"'
        if rendered.guessed or MARKER in repr(asked):
            message = f"{step} branches on a value that is known only after apply"
            run.unknowns.append(UnpredictableError("template", message, self._input.cause()))
        note_missing(step, asked, required, self._step, run)
        if rendered.unordered:
            message = (
                f"{step} uses `keys` or `values` unsorted, so their order can change at random"
            )
            run.diagnostics.append(
                RunDiagnostic("warning", "unordered", message, self._input.cause())
            )


def _requirements(objects: list[Traced]) -> Iterator[tuple[str, ResourceSelector]]:
    for item in objects:
        if (dig(item.body, "apiVersion"), dig(item.body, "kind")) == (_META, "ExtraResources"):
            for name, written in as_map(item.body.get("requirements")).items():
                selector = selector_of(written, "matchName")
                # function-go-templating ignores the namespace unless there is a name too.
                yield name, selector if selector.name else selector._replace(namespace=None)


def _keep_in_context(required: RequiredResources, run: PipelineRun) -> None:
    for name, items in required.items():
        kept = run.context.setdefault(EXTRA_RESOURCES, Traced({}))
        kept.body = as_map(kept.body)
        place(kept, (name,), items)


def _fault(item: Traced, message: str) -> CompositionError:
    return CompositionError(message, item.origin())


def _handle_document(item: Traced, run: PipelineRun) -> None:
    body = item.body
    if not isinstance(body, dict) or not isinstance(body.get("kind"), str):
        raise _fault(item, "the template prints a document that has no kind")
    annotations = dig(body, "metadata", "annotations")
    if not all(isinstance(value, str) for value in as_map(annotations).values()):
        raise _fault(item, f"the template gives a {body['kind']} an annotation that is not text")
    name = as_map(annotations).pop(f"{PREFIX}composition-resource-name", None)
    ready = as_map(annotations).pop(f"{PREFIX}ready", "Unspecified")
    if ready not in ("True", "False", "Unspecified") and MARKER not in ready:
        raise _fault(item, f"{PREFIX}ready must be True, False or Unspecified")
    try:
        if body.get("apiVersion") == _META:
            _follow_instruction(item, run)
        elif name is not None:
            _compose(name, item, ready, run)
        elif all(body.get(key) == run.xr.body.get(key) for key in ("apiVersion", "kind")):
            overlay(run.composite, ("status",), item, ("status",), as_map(body.get("status")))
        else:
            raise _fault(item, f"a {body['kind']} lacks {PREFIX}composition-resource-name")
    except PatchError as error:
        raise _fault(item, str(error)) from None


def _compose(name: str, item: Traced, ready: str, run: PipelineRun) -> None:
    if MARKER in name:
        message = f"the resource name of a {item.body['kind']} is known only after apply"
        run.unknowns.append(UnpredictableError("template", message, item.origin()))
        return
    run.desired[name] = item
    run.ready.pop(name, None)
    if ready != "Unspecified":
        run.ready[name] = ready != "False"


def _follow_instruction(item: Traced, run: PipelineRun) -> None:
    kind, data = item.body["kind"], as_map(item.body.get("data"))
    if kind == "CompositeConnectionDetails":
        run.connection_details |= data
    elif kind == "Context":
        for key, value in data.items():
            current = run.context.get(key)
            if current and isinstance(current.body, dict) and isinstance(value, dict):
                run.context[key] = current.copy()
                overlay(run.context[key], (), item, ("data", key), value)
            else:
                at = ("data", key)
                run.context[key] = Traced(value, item.why(at), item.secrets_below(at))
    elif kind not in ("ClaimConditions", "ExtraResources"):
        raise _fault(item, f"{kind} is not a kind of {_META}")
