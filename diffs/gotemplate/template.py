"""Compiling and rendering. gotpl is slow to import, so it loads with the first template."""

from functools import lru_cache

from diffs.gotemplate.dialect import HERMETIC, Dialect
from diffs.gotemplate.rendered import Rendered
from diffs.model.values import Json


class Template:
    """It holds no state between renders, so threads may share it."""

    def __init__(self, source: str, dialect: Dialect) -> None:
        from diffs.gotemplate.program import Program

        self._program = Program(source, dialect)

    def render(self, data: Json, markers: tuple[str, ...] = (), tag: bool = False) -> Rendered:
        """Text that holds UNKNOWN or one of `markers` is partly unknown.

        A function keeps the marker in its result, or else gives an unknown value, which with
        `tag` is a tagged one. `data` is not changed.
        """
        from diffs.gotemplate.evaluator import Evaluator

        return Evaluator(self._program, markers, tag).run(data)


@lru_cache(maxsize=1024)
def compile_template(source: str, dialect: Dialect = HERMETIC) -> Template:
    return Template(source, dialect)
