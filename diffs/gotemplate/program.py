"""A parsed template and the functions that it may call."""

import re
from bisect import bisect_left
from functools import lru_cache

from gotpl import TemplateSyntaxError
from gotpl.parse.parser import ParserLimits, parse_template

from diffs.gotemplate.builtins import BUILTINS
from diffs.gotemplate.dialect import Dialect, Function
from diffs.gotemplate.errors import TemplateError
from diffs.gotemplate.sprig import sprig_functions

_LIMITS = ParserLimits(max_source_bytes=1_500_000, max_tokens=300_000, max_nesting=60)


class Program:
    def __init__(self, source: str, dialect: Dialect) -> None:
        self.dialect = dialect
        self.functions = _functions(dialect)
        left, right = dialect.delimiters
        try:
            parsed = parse_template(
                source,
                left_delimiter=left,
                right_delimiter=right,
                limits=_LIMITS,
                functions={*self.functions, *(["include"] if dialect.include else [])},
            )
        except TemplateSyntaxError as error:
            raise TemplateError(str(error).partition(": ")[2], error.line) from None
        except (RecursionError, ValueError):
            raise TemplateError("the template is nested too deeply or has a bad literal") from None
        self.root = parsed.root
        self.definitions = {definition.name: definition.body for definition in parsed.definitions}
        self._newlines = [match.start() for match in re.finditer(b"\n", source.encode())]

    def line(self, position: int) -> int:
        """The line of a node, whose position counts bytes."""
        return bisect_left(self._newlines, position) + 1


@lru_cache(maxsize=16)
def _functions(dialect: Dialect) -> dict[str, Function]:
    sprig = () if dialect.sprig == "none" else sprig_functions(dialect.sprig == "hermetic")
    return {function.name: function for function in (*BUILTINS, *sprig, *dialect.functions)}
