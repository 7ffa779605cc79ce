"""Parse a string that holds a YAML, JSON, TOML, INI, properties or dotenv file."""

import re
from contextlib import suppress

from diffs.model.lazy_regex import lazy
from diffs.model.values import Json
from diffs.secrets.syntax.spans import Located

_YAML_LINE = lazy(r"\A\s*[{\[]|^[ \t-]*[^\s#=][^\n=]{0,200}:(?:\s|$)", re.MULTILINE)
_SECTION = lazy(r"^[ \t]*\[[^\n]+\][ \t\r]*$", re.MULTILINE)
_PROPERTY_KEY = lazy(r"\s*(?:export )?[\w.\\/@\[\]-]+[ \t]*[=:][ \t]*|\s*\w+\.[\w.-]+[ \t]+")


def parse_config(text: str) -> list[Json]:
    """Return the documents, or none if no parser accepts the text.

    Values from YAML, JSON and properties are `Located`. The other parsers give no positions.
    """
    is_file = "\n" in text
    # One line such as `spec.token: Required value` is a message, though it is also valid YAML.
    may_be_yaml = (is_file or text.startswith(("{", "["))) and _YAML_LINE.search(text)
    if may_be_yaml and (documents := _yaml(text)):
        return documents
    if not is_file:
        return []
    text = text.replace("\ufeff", " ")
    document = _toml(text) or _ini(text) or _properties(text)
    return [document] if document else []


def _yaml(text: str) -> list[Json]:
    from diffs.secrets.syntax.yaml_files import parse_yaml

    return parse_yaml(text)


def _toml(text: str) -> Json:
    import tomllib

    # Tables nest by one level for each dot, and the walk over the result is recursive.
    if "=" in text and not re.search(r"(?:\.[^.\n=]{1,100}){50}|[\[{]{50}", text):
        with suppress(ValueError, RecursionError):
            return tomllib.loads(text)
    return None


def _ini(text: str) -> Json:
    if not _SECTION.search(text):
        return None
    import configparser

    # No section is the default, so that none inherits the values of another.
    parser = configparser.RawConfigParser(strict=False, default_section="")
    parser.optionxform = str  # type: ignore[method-assign, assignment]
    try:
        parser.read_string(text)
    except configparser.Error:
        return None
    return {section: dict(parser[section]) for section in parser.sections()}


def _properties(text: str) -> Json:
    """Any text is a valid properties file, so each entry must also look like a setting."""
    first = next((line for line in text.split("\n", 200) if line.strip()[:1] not in "#!"), "")
    # The parser's time grows with the square of the number of continued lines.
    if not _PROPERTY_KEY.match(first) or text.count("\\\n") + text.count("\\\r") > 500:
        return None
    import javaproperties

    entries, position = [], 0
    with suppress(javaproperties.InvalidUEscapeError):
        for element in javaproperties.parse(text):
            if isinstance(element, javaproperties.KeyValue):
                key = _PROPERTY_KEY.match(element.source)
                if key is None:
                    return None
                name, value = element.key, element.value
                if name == "export":
                    name, _, value = value.partition("=")
                start, end = position + key.end(), position + len(element.source.rstrip())
                entries.append({name: _unquoted(Located.at(value.strip(), start, end))})
            position += len(element.source)
        return entries
    return None


def _unquoted(value: Located) -> Located:
    """A dotenv file quotes its values."""
    if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'":
        return Located.at(value[1:-1], value.span[0] + 1, value.span[1] - 1)
    return value
