"""Renders the templates of patches. Most Clusters of a fleet give a template the same values."""

from typing import NamedTuple

from diffs.gotemplate import Rendered, TemplateError, compile_template
from diffs.load.documents import parse_documents
from diffs.model.paths import Path, get_at
from diffs.model.values import ABSENT, RANDOM_SUFFIX, UNKNOWN, Json, Object, canonical, dig

_MAX_REMEMBERED = 2_000
_MAX_REMEMBERED_TEXT = 20_000


class Output(NamedTuple):
    """Shared between Clusters: do not change `value`."""

    rendered: Rendered
    value: Json


def rendered_value(output: str) -> Json:
    """A template's output is read as YAML 1.1."""
    documents = parse_documents(output)
    return documents[0].value if documents else None


class Renderer:
    def __init__(self) -> None:
        # By template, then by the paths that a run read, then by the values that it found there.
        self._outputs: dict[str, dict[tuple[Path, ...], dict[bytes, Output]]] = {}
        self._size = 0
        self._runaways: dict[str, TemplateError] = {}

    def render(self, source: str, data: Object) -> Output:
        known = self._outputs.setdefault(source, {})
        for reads, outputs in list(known.items()):
            if output := outputs.get(_values_at(reads, data)):
                return output
        rendered = self._run(source, data)
        output = Output(rendered, rendered_value(rendered.text))
        fits = self._size < _MAX_REMEMBERED and len(rendered.text) < _MAX_REMEMBERED_TEXT
        if fits and not rendered.guessed and UNKNOWN not in rendered.text:
            reads = tuple(sorted(rendered.reads, key=str))
            known.setdefault(reads, {})[_values_at(reads, data)] = output
            self._size += 1
        return output

    def _run(self, source: str, data: Object) -> Rendered:
        """A template that uses up its budget once may not do so again for every Cluster."""
        if runaway := self._runaways.get(source):
            raise TemplateError(runaway.cause, runaway.line)
        try:
            return compile_template(source).render(data, _markers(data))
        except TemplateError as error:
            if "too much work" in error.cause:
                self._runaways[source] = TemplateError(error.cause, error.line)
            raise


def _values_at(reads: tuple[Path, ...], data: Object) -> bytes:
    found = (get_at(data, path) for path in reads)
    return canonical([[] if value is ABSENT else [value] for value in found])


def _markers(data: Object) -> tuple[str, ...]:
    """A user's own value may look like a made-up name. It must not be taken for unknown."""
    own_values = canonical(data | {"builtin": dig(data, "builtin", "cluster")})
    return (UNKNOWN,) if RANDOM_SUFFIX.encode() in own_values else (UNKNOWN, RANDOM_SUFFIX)
