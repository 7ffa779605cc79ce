"""Give a KCL program the parameters that function-kcl gives it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Final

from diffs.expand.crossplane.functions.kcl.lines import KclLines
from diffs.expand.crossplane.functions.kcl.output import READINESS, KclOutput
from diffs.expand.crossplane.functions.kcl.program import DRAWN, INLINE, KclProgram
from diffs.expand.crossplane.functions.kcl.reads import below, narrowed
from diffs.expand.crossplane.functions.opaque.answer import unknown_keys
from diffs.expand.crossplane.functions.opaque.calls import LEFT_OUT, Explanation
from diffs.expand.crossplane.functions.opaque.source_text import SourceText
from diffs.expand.crossplane.functions.run import PipelineRun, RunDiagnostic
from diffs.expand.crossplane.values.errors import UnpredictableError
from diffs.gotemplate.unknown import tagged
from diffs.load.excerpt import Excerpt
from diffs.load.function_code import MAIN, FunctionCode, is_kcl_location
from diffs.load.references import without_credentials
from diffs.model.paths import Path
from diffs.model.provenance import Cause
from diffs.model.values import Json, Object, as_list, as_map, dig

_SPEC: Final = {
    "source": str,
    "dependencies": str,
    "target": str,
    "params": dict,
    "resources": [{"name": str, "base": dict}],
    "config": {"arguments": [str], "overrides": [str], "pathSelectors": [str], "settings": [str]},
}
_READY: Final = {state: word for word, state in READINESS.items()}
# A base revision lacks these, or has only the part of them that the Composition writes.
_SET_BY_THE_CLUSTER: Final = frozenset({"status", "creationTimestamp", "generation"})
_STUB_MODELS: Final = (
    "the project's generated KCL models are not read, so their type checks and their nested "
    "defaults are not applied"
)


class Kcl:
    """The OpaqueFunction of one step. `code` is None if the build found no files for the step."""

    def __init__(self, step: Excerpt, code: FunctionCode | None) -> None:
        self._step, self._spec = step, step["input"]["spec"]
        spec = self._spec
        if spec.value is not None:
            spec.check(_SPEC, strict=False, label="the input")
        listed = [(entry["name"].value, entry["base"].value) for entry in spec["resources"]]
        if spec["target"].value == "PatchResources" and not (listed and all(map(all, listed))):
            raise spec["target"].error("PatchResources needs resources, each with name and base")
        source = spec["source"].value or ""
        self._code = code = code or FunctionCode(failure=_why_missing(source))
        self._program = KclProgram(code, source, as_map(spec["config"].value), self._place)
        texts = self._program.texts
        # Schemas that were generated from CRDs name every field, but read none.
        own = {n: t for n, t in texts.items() if n.startswith(f"{MAIN}/") or "lambda" in t}
        own |= {name: text for name, text in texts.items() if "option(" in text}
        self.text = SourceText("\n".join(own.values()))
        self._lines = KclLines(own, self._place)

    def prepare(self, run: PipelineRun) -> None:
        if self._code.failure:
            raise UnpredictableError("function", self._code.failure, self._place("", 0))
        if self._code.has_stub_models:
            note = RunDiagnostic("note", "kcl-models", _STUB_MODELS, self._place("", 0))
            run.diagnostics.append(note)

    @property
    def reads_observed(self) -> bool:
        return bool(below(self._program.reads, "ocds"))

    def narrowed(self, observed: Object) -> Object | None:
        reads = self._program.reads
        return None if () in reads else narrowed(observed, reads)

    @property
    def reads_connection_details(self) -> bool:
        return "ConnectionDetails" in self.text.attributes

    def extra_fields(self) -> Object:
        return {DRAWN: tagged("kcl", self._step["step"].value)} if self._program.draws else {}

    def may_branch_on(self, keys: frozenset[str]) -> bool:
        return self.text.may_branch_on(keys)

    def hidden_logic(self, request: Object) -> Json:
        code, words = self.text.hiding(unknown_keys(request) | _SET_BY_THE_CLUSTER)
        if not code:
            return None
        spec = as_map(dig(request, "input", "spec"))
        parameters = as_map(spec.get("params")) | _parameters(request)
        read = {key: _named_in(value, words) for key, value in parameters.items() if key in words}
        return [code, read, spec.get("config")]

    def explain(self, explanation: Explanation, path: Path) -> Iterator[Cause]:
        return self._lines.explain(explanation, path)

    def __call__(self, request: Object) -> Object:
        written = as_map(request["input"])
        spec = as_map(written.get("spec"))
        parameters = as_map(spec.get("params")) | _parameters(request)
        read = {k: v for k, v in parameters.items() if below(self._program.reads, k)}
        parameters = read if len(read) == len(parameters) else read | {LEFT_OUT: ""}
        options: Object = {"params": parameters, "items": []}
        if "resource_list" in self.text.words:
            config = written | {"apiVersion": "krm.kcl.dev/v1alpha1", "kind": "KCLRun"}
            options["resource_list"] = {
                "apiVersion": "config.kubernetes.io/v1",
                "kind": "ResourceList",
                "items": [],
                "functionConfig": config | {"spec": spec | {"params": parameters}},
            }
        options |= {DRAWN: request[DRAWN]} if DRAWN in request else {}
        # These come from the request, where a secret among them may have been replaced.
        arguments = as_list(dig(spec, "config", "arguments"))
        return KclOutput(request).response(self._program.run(options, arguments), spec)

    def _place(self, file: str, line: int) -> Cause:
        step = self._step["step"].value
        if file in self._code.shown:
            return Cause(self._code.shown[file], line, f"{step}, KCL line {line}")
        source = self._spec["source"]
        start = (source if source.value else self._step["functionRef"]).cause()
        if file != INLINE:
            return replace(start, patch=step)
        # Assume that a source of several lines is a YAML block, which starts below its key.
        in_block = "\n" in source.value and not (start.file or "").endswith(".json")
        return Cause(
            start.file, start.line and start.line + line * in_block, f"{step}, KCL line {line}"
        )


def _named_in(value: Json, words: frozenset[str]) -> Json:
    """Keep the fields that code with these words may read: those it names, or else all."""
    if not isinstance(value, dict) or words.isdisjoint(value):
        return value
    return {key: _named_in(child, words) for key, child in value.items() if key in words}


def _why_missing(source: str) -> str | None:
    if not source:
        return "function-kcl runs the source in its own image"
    if is_kcl_location(source):
        return f"its KCL source {without_credentials(source)} is not part of the input"
    return None


def _parameters(request: Object) -> Object:
    xr, desired = request["observed"]["composite"]["resource"], request["desired"]
    identity = {key: xr[key] for key in ("apiVersion", "kind")}
    found = {
        field: {
            name: [{"Resource": item["resource"]} for item in as_list(entry.get("items"))]
            for name, entry in as_map(request.get(field)).items()
        }
        for field in ("extraResources", "requiredResources")
    }
    return found | {
        "oxr": xr,
        "dxr": as_map(dig(desired, "composite", "resource")) | identity,
        "ocds": {
            name: {
                "Resource": one["resource"],
                "ConnectionDetails": one.get("connectionDetails", {}),
            }
            for name, one in as_map(request["observed"].get("resources")).items()
        },
        "dcds": {
            name: {"Resource": one["resource"], "Ready": _READY[one.get("ready")]}
            for name, one in as_map(desired.get("resources")).items()
        },
        "ctx": request["context"],
    }
