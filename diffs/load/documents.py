"""Text to documents: multi-document YAML, JSON and concatenated JSON."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from diffs.load.parsing.block_lines import LONGEST_SEARCHED, line_in_block
from diffs.load.parsing.block_yaml import BlockReader
from diffs.load.parsing.json_builder import json_documents, json_positions
from diffs.load.parsing.parsed import Parsed, Position, rows_up_to
from diffs.load.parsing.scalars import KUBECTL, Dialect
from diffs.model.errors import InputError, LimitError
from diffs.model.lazy_regex import lazy
from diffs.model.limits import DEFAULT_LIMITS, Limits
from diffs.model.paths import Path, get_at
from diffs.model.values import Json

if TYPE_CHECKING:
    from diffs.load.parsing.yaml_builder import YamlBuilder

_SEPARATOR = lazy(r"\n\ufeff?---([^\n]*)")
# Several times as fast, since it starts with more literal text.
_PLAIN_SEPARATOR = lazy(r"\n---([^\n]*)")
_STARTS_AS_JSON = lazy(r"\s*[{\[]")
_SURELY_JSON = lazy(r'\s*\[?\s*\{\s*"')
# At the left margin: an object in flow style or JSON, or an item of a List.
_OBJECT_START = lazy(r'(?m)^(?:(?:- |\[)?\{\s*"?apiVersion|- apiVersion|\{\s*"?kind)"?:')
_CONFLICT_MARKER = lazy(r"^(<{7}|>{7})( |$)", re.MULTILINE)
_WRAPPER_LINE = lazy(r"\n(\[command\]|::(debug::|set-output ))")
_WRAPPER = (
    "the wrapper of GitHub's setup-terraform or setup-opentofu action added this line to the plan; "
    "set `terraform_wrapper: false` (or `tofu_wrapper: false`) on that step"
)
_TEMPLATE_ACTION = lazy(r"[^#'\"{]*(\{\{|\{%)")
UNRENDERED = "an unrendered template; render it first, for example with `helm template`"


class Document:
    """One value of a file. Lines count from 1."""

    __slots__ = ("_first_line", "_parsed", "_positions", "is_json", "text")

    def __init__(self, parsed: Parsed, text: str, first_line: int, is_json: bool = False) -> None:
        self.text = text
        self.is_json = is_json
        self._parsed = parsed
        self._first_line = first_line
        self._positions: Position | None = None

    @property
    def value(self) -> Json:
        return self._parsed.value

    @property
    def line(self) -> int:
        return self._first_line + self._parsed.line

    @property
    def duplicate_keys(self) -> list[tuple[str, int]]:
        return [(key, self._first_line + line) for key, line in self._parsed.duplicate_keys]

    def line_of(self, path: Path) -> int:
        """Find the line of a field, or of its nearest parent that is written out."""
        if not path:
            return self.line
        if self._parsed.is_plain_block and len(self.text) <= LONGEST_SEARCHED:
            return self._first_line + line_in_block(self.text, path)
        if self._positions is None and self.is_json:
            self._positions = json_positions(self.text)
        elif self._positions is None:
            from diffs.load.parsing.yaml_positions import yaml_positions

            self._positions = yaml_positions(self.text)
        return self._first_line + self._positions.line_of(path)

    def line_of_item(self, path: Path) -> int:
        """Find a line quickly in an item of a List. The item must be unchanged."""
        line = self._parsed.item_lines.get(id(get_at(self.value, path)))
        return self.line_of(path) if line is None else self._first_line + line

    def line_at(self, offset: int) -> int:
        return self._first_line + self.text.count("\n", 0, offset)


class Parser:
    """Parses the files of one plan. With `share`, equal documents give the very same value."""

    def __init__(
        self, limits: Limits = DEFAULT_LIMITS, dialect: Dialect = KUBECTL, share: bool = False
    ) -> None:
        self.limits = limits
        self._dialect = dialect
        self._block_reader = BlockReader(dialect, limits.max_depth, share)
        self._seen: dict[str, tuple[Parsed, str]] | None = {} if share else None

    @cached_property
    def _builder(self) -> "YamlBuilder":
        # Plain block YAML does not need PyYAML.
        from diffs.load.parsing.yaml_builder import YamlBuilder

        return YamlBuilder(self._dialect, self.limits)

    def parse(self, text: str, file: str | None = None) -> list[Document]:
        """Parse the documents of a file, leaving out empty documents."""
        if ("<<<<<<<" in text or ">>>>>>>" in text) and (marker := _CONFLICT_MARKER.search(text)):
            line = text.count("\n", 0, marker.start()) + 1
            raise InputError("a merge conflict marker; resolve the conflict first", file, line)
        if '"format_version"' in text[:2000] and (added := _WRAPPER_LINE.search(f"\n{text}")):
            raise InputError(_WRAPPER, file, text.count("\n", 0, added.start()) + 1)
        # The caller counts exactly. This spares it the seconds that parsing so many would take.
        most = self.limits.max_objects
        if text.count("apiVersion") > most and len(_OBJECT_START.findall(text)) > most:
            raise LimitError(f"more than {most:,} objects (TOPOPLAN_MAX_OBJECTS)", file)
        if not _STARTS_AS_JSON.match(text):
            return list(self._yaml(text, file))
        try:
            return list(self._json(text, file))
        except json.JSONDecodeError as error:
            json_failure = InputError(f"invalid JSON: {error.msg.lower()}", file, error.lineno)
        try:
            return list(self._yaml(text, file))
        except InputError as error:
            if _SURELY_JSON.match(text) and "\n---" not in text and type(error) is InputError:
                raise json_failure from None
            raise

    def _json(self, text: str, file: str | None) -> Iterator[Document]:
        try:
            for parsed, source, line in json_documents(text, self.limits):
                document = Document(parsed, source, line + 1, is_json=True)
                if parsed.duplicate_keys and self._dialect.refuse_duplicate_keys:
                    key, key_line = document.duplicate_keys[0]
                    raise InputError(f"duplicate key {key!r}", file, key_line)
                if parsed.value is not None:
                    yield document
        except LimitError as error:
            raise LimitError(error.cause, file, error.line) from None

    def _yaml(self, text: str, file: str | None) -> Iterator[Document]:
        for source, line in _split(text, file):
            if self._seen is None:
                parsed = self._build(source, file, line)
            elif source in self._seen:
                parsed, source = self._seen[source]
            else:
                parsed = self._build(source, file, line)
                self._seen[source] = parsed, source
            if parsed.value is not None:
                yield Document(parsed, source, line)

    def _build(self, source: str, file: str | None, first_line: int) -> Parsed:
        try:
            return self._block_reader.read(source) or self._builder.build(source)
        except LimitError as error:
            raise LimitError(error.cause, file, first_line + (error.line or 0)) from None
        except InputError as error:
            cause, line = error.cause, error.line or 0
        # Parsing goes astray on the line of a template action, or on the next.
        for number, row in rows_up_to(source, line):
            if _TEMPLATE_ACTION.match(row):
                raise InputError(UNRENDERED, file, first_line + number)
        raise InputError(cause, file, first_line + line)


def parse_documents(
    text: str, file: str | None = None, limits: Limits = DEFAULT_LIMITS, dialect: Dialect = KUBECTL
) -> list[Document]:
    """Parse the documents of one text. The caller may change their values."""
    return Parser(limits, dialect).parse(text, file)


def _split(text: str, file: str | None) -> Iterator[tuple[str, int]]:
    """Cut at `---` lines before parsing, as kubectl does."""
    padded = "\n" + text
    start, line = 1, 1
    for separator in (_SEPARATOR if "\ufeff" in text else _PLAIN_SEPARATOR).finditer(padded):
        source = padded[start : separator.start() + 1]
        if source:
            yield _without_directives(source.removeprefix("\ufeff")), line
        line += source.count("\n")
        if separator[1].strip()[:1] not in ("", "#"):
            raise InputError("only a comment may follow --- on its line", file, line)
        start, line = separator.end() + 1, line + 1
    yield padded[start:].removeprefix("\ufeff"), line


def _without_directives(source: str) -> str:
    """A `%YAML` or `%TAG` line belongs to the `---` after it."""
    if "%" not in source or not ("%YAML" in source or "%TAG" in source):
        return source
    lines = source.split("\n")
    kept = len(lines)
    for number in reversed(range(len(lines))):
        if lines[number].startswith(("%YAML", "%TAG")):
            kept = number
        elif lines[number][:1] not in ("", "#"):
            break
    return source if kept == len(lines) else "\n".join([*lines[:kept], ""])
