"""Renders patch templates, with a cache: most Clusters give a template the same values."""

from typing import NamedTuple

from diffs.expand.cluster_api.topology.secret_values import secret_variables
from diffs.gotemplate import FailCalledError, Rendered, TemplateError, compile_template
from diffs.load.documents import parse_documents
from diffs.model.paths import Path, get_at, overlaps
from diffs.model.values import ABSENT, RANDOM_SUFFIX, UNKNOWN, Json, Object, canonical, dig

_MAX_REMEMBERED = 2_000
_MAX_REMEMBERED_TEXT = 20_000


class RenderedValue(NamedTuple):
    """A template's output as text and as a value. Clusters share it, so do not modify `value`."""

    rendered: Rendered
    value: Json


def rendered_value(output: str) -> Json:
    """Parse a template's output as YAML 1.1, as the controller does."""
    documents = parse_documents(output)
    return documents[0].value if documents else None


class Renderer:
    """Caches results and failures, so that a runaway template does not run for every Cluster."""

    def __init__(self) -> None:
        # By template, then by the paths that a run read, then by the values that it found there.
        self._results: dict[
            str, dict[tuple[Path, ...], dict[bytes, RenderedValue | TemplateError]]
        ] = {}
        self._size = 0

    def render(self, source: str, data: Object) -> RenderedValue:
        for reads, results in list(self._results.get(source, {}).items()):
            if result := results.get(_values_at(reads, data)):
                if isinstance(result, TemplateError):
                    raise TemplateError(result.cause, result.line)
                return result
        markers = _markers(data)
        try:
            rendered = compile_template(source).render(data, markers)
        except TemplateError as error:
            secrets = secret_variables(data) if isinstance(error, FailCalledError) else ()
            if any(overlaps(read, secret) for read in error.reads for secret in secrets):
                error.cause = "it calls `fail` with a message that is made from a secret"
            self._remember(source, data, error.all_reads, TemplateError(error.cause, error.line))
            raise
        output = RenderedValue(rendered, rendered_value(rendered.text))
        is_known = not rendered.guessed and UNKNOWN not in rendered.text
        if is_known and RANDOM_SUFFIX in markers and len(rendered.text) < _MAX_REMEMBERED_TEXT:
            self._remember(source, data, rendered.reads, output)
        return output

    def _remember(
        self,
        source: str,
        data: Object,
        read: frozenset[Path],
        result: RenderedValue | TemplateError,
    ) -> None:
        if self._size < _MAX_REMEMBERED:
            reads = tuple(sorted(read, key=str))
            results = self._results.setdefault(source, {}).setdefault(reads, {})
            results[_values_at(reads, data)] = result
            self._size += 1


def _values_at(reads: tuple[Path, ...], data: Object) -> bytes:
    found = (get_at(data, path) for path in reads)
    return canonical([[] if value is ABSENT else [value] for value in found])


def _markers(data: Object) -> tuple[str, ...]:
    """List the markers of unknown values. Omit the name placeholder if a user's value holds it."""
    own_values = canonical(data | {"builtin": dig(data, "builtin", "cluster")})
    return (UNKNOWN,) if RANDOM_SUFFIX.encode() in own_values else (UNKNOWN, RANDOM_SUFFIX)
