"""The constants that are written in a template."""

from gotpl.parse import nodes

from diffs.gotemplate.errors import TemplateError
from diffs.gotemplate.floats import parse_float
from diffs.gotemplate.values import INT64_MAX, INT64_MIN
from diffs.model.values import Json


def constant(term: nodes.TermNode) -> Json:
    if isinstance(term, nodes.StringNode | nodes.BoolNode):
        return term.value
    if isinstance(term, nodes.CharacterNode):
        return ord(term.value)
    if isinstance(term, nodes.NumberNode | nodes.ComplexNode):
        return _number(term.text.replace("_", "").lower())
    return None


def _number(text: str) -> int | float:
    digits = text.lstrip("+-")
    number: int | float | None
    if any(mark in digits for mark in (".p" if digits.startswith("0x") else ".ei")):
        number = parse_float(text)
    else:
        try:
            number = int(text, 8 if digits.isdecimal() and digits.startswith("0") else 0)
        except ValueError:
            number = None
    if number is None or (isinstance(number, int) and not INT64_MIN <= number <= INT64_MAX):
        raise TemplateError("a number is complex, malformed or out of range")
    return number
