"""Hold what a generator gives: sets of parameters, some of which only stand in for unknown ones."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Final

from diffs.gitops.argo_cd.templates import Syntax, with_default
from diffs.gotemplate import TemplateError
from diffs.gotemplate.fmt import to_text
from diffs.load.excerpt import Excerpt
from diffs.load.follower import Repository
from diffs.model.paths import Path
from diffs.model.provenance import Cause
from diffs.model.values import Object, as_map

# The gap of a row whose cluster is not known. Any other gap is a sentence on what is missing.
CLUSTERS: Final = "clusters"
# A placeholder is valid in a name, a label and a path, so a stand-in can be built.
PLACEHOLDER: Final = re.compile(r"unknown-[a-z0-9]+-x")


def placeholder(name: object) -> str:
    last = re.split(r"[./]", str(name))[-1].lower()
    return f"unknown-{re.sub('[^a-z0-9]', '', last)[-24:] or 'value'}-x"


@dataclass(frozen=True)
class Row:
    params: Object
    # The lines that the parameters came from.
    causes: tuple[Cause, ...] = ()
    # Why the row is only a stand-in. Empty if it is real.
    gaps: frozenset[str] = frozenset()
    # What tells a stand-in from its like, such as `environment=prod`.
    traits: tuple[str, ...] = ()

    def joined(self, other: "Row", params: Object) -> "Row":
        causes, traits = (*self.causes, *other.causes), (*self.traits, *other.traits)
        return Row(params, causes, self.gaps | other.gaps, traits)


@dataclass
class Run:
    """One evaluation of an ApplicationSet's generators."""

    repository: Repository
    namespace: str
    syntax: Syntax
    # The parameters that the set's templates read.
    references: set[Path]
    # The files of this repository that decided the rows, and the secrets among their values.
    files: set[str] = field(default_factory=set)
    secrets: set[str] = field(default_factory=set)

    def params(self, row: Row) -> Object:
        """Give a row's parameters, with a placeholder for each that a stand-in lacks."""
        params = row.params
        # A map must be made before a placeholder takes its place.
        for path in sorted(self.references, key=len, reverse=True) if row.gaps else ():
            name = ".".join(map(str, path))
            if row.gaps != {CLUSTERS} or name.startswith(
                ("metadata.labels.", "metadata.annotations.")
            ):
                params = with_default(params, path, placeholder(path[-1]))
        return params

    def with_values(self, row: Row, values: Excerpt) -> Row:
        """Add a generator's `values`, which may use the row's own parameters."""
        if not values.value:
            return row
        params, texts = self.params(row), {}
        for key, text in as_map(values.value).items():
            try:
                texts[key] = self.syntax.text(to_text(text), params)
            except TemplateError as error:
                raise values[key].error(f"the template fails: {error.cause}") from None
        more = {"values": texts} if self.syntax.is_go else prefixed("values.", texts)
        return replace(row, params=row.params | more, causes=(*row.causes, values.cause()))


def prefixed(prefix: str, pairs: Mapping[str, str]) -> Object:
    return {prefix + key: value for key, value in pairs.items()}
