"""Fill an ApplicationSet's parameters into text, in either of its two syntaxes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Final

from diffs.gitops.argo_cd.quota import Budget
from diffs.gitops.argo_cd.template_functions import FUNCTIONS
from diffs.gotemplate import Dialect, TemplateError, compile_template
from diffs.gotemplate.fmt import to_text
from diffs.load.excerpt import Excerpt
from diffs.load.helm.values import with_value
from diffs.model.paths import Path, get_at, leaves
from diffs.model.values import ABSENT, Json, Object, canonical

ACTION: Final = re.compile(r"\{\{((?:(?!\{\{|\}\}).)*+)\}\}", re.DOTALL)
_REFERENCE: Final = re.compile(r'index\s+\$?((?:\.\w+)+)\s+"([^"]*)"|(?<![\w)])((?:\.\w+)+)')
_QUOTED: Final = re.compile(r'"[^"]*"|`[^`]*`')
_GO: Final = Dialect(sprig="all", functions=FUNCTIONS)
_STRICT: Final = replace(_GO, missing_key_is_error=True)
# In Go these are maps of strings, whose missing keys `index` gives as empty.
_STRING_MAPS: Final = (("metadata", "labels"), ("metadata", "annotations"))


@dataclass(frozen=True)
class Syntax:
    is_go: bool
    options: tuple[str, ...]
    budget: Budget
    # By id, each map and list that was met, with whether it holds a template.
    _seen: dict[int, tuple[Json, bool]] = field(default_factory=dict)

    def strict(self) -> "Syntax":
        return replace(self, options=("missingkey=error",))

    def text(self, text: str, params: Object) -> str:
        """Render one string, or raise TemplateError."""
        if "{{" not in text:
            return text
        if not self.is_go:
            filled = ACTION.sub(lambda found: self._plain(found, params), text)
            self.budget.spend(len(filled))
            return filled
        missing_key = self.options[-1] if self.options else ""
        for path, is_indexed in _go_references(text):
            is_empty = path[:-1] in _STRING_MAPS and (is_indexed or missing_key.endswith("zero"))
            if is_empty and isinstance(get_at(params, path[:-1]), dict):
                params = with_default(params, path, "")
        dialect = _STRICT if missing_key == "missingkey=error" else _GO
        rendered = compile_template(text, dialect).render(params, tag=True)
        self.budget.spend(8 * rendered.work + len(rendered.text) + 100)
        return rendered.text

    def value(self, written: Excerpt, params: Object) -> Json:
        """Render each string and each key by itself. Parts with no template are not copied."""
        return self._value(written.value, params, written, ())

    def references(self, value: Json) -> set[Path]:
        """Guess which parameters the templates in a value read."""
        texts = [text for _, text in leaves(value) if isinstance(text, str) and "{{" in text]
        if self.is_go:
            return {path for text in texts for path, _ in _go_references(text)}
        return {(name.strip(),) for text in texts for name in ACTION.findall(text)}

    def _plain(self, found: re.Match[str], params: Object) -> str:
        value = params.get(found[1].strip())
        self.budget.spend(len(value) if isinstance(value, str) else 0)
        return value if isinstance(value, str) else found[0]

    def _value(self, value: Json, params: Object, top: Excerpt, path: Path) -> Json:
        if isinstance(value, dict | list):
            if id(value) not in self._seen:
                self._seen[id(value)] = value, b"{{" in canonical(value)
            if not self._seen[id(value)][1]:
                return value
            self.budget.spend(10 * len(value))
        if isinstance(value, dict):
            return {
                self._value(key, params, top, path): self._value(child, params, top, (*path, key))
                for key, child in value.items()
            }
        if isinstance(value, list):
            return [self._value(item, params, top, (*path, n)) for n, item in enumerate(value)]
        try:
            return self.text(value, params) if isinstance(value, str) else value
        except TemplateError as error:
            line = (error.line - 1,) if error.line and "\n" in value else ()
            message = f"the template fails: {error.cause}"
            raise top.make_error(message, top.cause((*path, *line))) from None


def with_default(params: Object, path: Path, value: Json) -> Object:
    """Copy the parameters with a value added, unless that would replace anything."""
    above = (get_at(params, path[:end]) for end in range(len(path)))
    is_free = all(one is ABSENT or isinstance(one, dict) for one in above)
    result: Object = (
        with_value(params, path, value) if is_free and get_at(params, path) is ABSENT else params
    )
    return result


def flattened(params: Object) -> dict[str, str]:
    """Join nested keys with dots, as selectors and the plain syntax see them."""
    found = ((path, leaf) for path, leaf in leaves(params) if not isinstance(leaf, dict | list))
    return {".".join(map(str, path)): to_text(leaf) for path, leaf in found}


@lru_cache(maxsize=1024)
def _go_references(text: str) -> tuple[tuple[Path, bool], ...]:
    """List the paths that a template names, each with whether `index` reads it."""

    def found() -> Iterator[tuple[Path, bool]]:
        for action in ACTION.findall(text):
            for chain, key, _ in _REFERENCE.findall(action):
                if chain:
                    yield (*chain.split(".")[1:], key), True
            for _, _, chain in _REFERENCE.findall(_QUOTED.sub("", action)):
                yield tuple(chain.split(".")[1:]), False

    return tuple(found())
