"""Explain a field of a rendered object: by the edited values behind it, and by its template."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Final

from diffs.helm.chart import Chart
from diffs.load.text import peek_text
from diffs.model.paths import Path, Step, get_at, locate, starts_with
from diffs.model.provenance import Cause
from diffs.model.values import Object

_MOST_VALUES: Final = 3
_KEY: Final = re.compile(r"""[\s-]*["']?([\w./-]+)["']?:""")


@dataclass(eq=False)
class TemplateExplainer:
    chart: Chart
    template: str
    body: Object
    # Fields, each with the edited value that it depends on. Comparing with the base adds these.
    edits: list[tuple[Path, Cause]] = field(default_factory=list)

    def __call__(self, path: Path) -> Sequence[Cause]:
        found = locate(self.body, path)
        asked = path[: len(found) + 1]
        # A list without keys is reported as one field.
        is_list = isinstance(get_at(self.body, found), list)
        values = dict.fromkeys(
            cause
            for at, cause in self.edits
            if starts_with(asked, at) or (is_list and starts_with(at, found))
        )
        return (*list(values)[:_MOST_VALUES], self.place(found))

    def place(self, path: Path = ()) -> Cause:
        """Find the line of the path's deepest key that the template spells out."""
        line, keys = self._outline
        for key in path if line is not None else ():
            lines = keys.get(key, [])
            line = next(iter(lines[(after := bisect(lines, line or 0)) : after + 1]), line)
        return Cause(self.chart.display(self.template), line)

    @cached_property
    def _outline(self) -> tuple[int | None, dict[Step, list[int]]]:
        """Give the line of the object's kind, and the lines of the keys that follow it."""
        kind = re.compile(rf"""kind:\s*["']?{re.escape(self.body["kind"])}\b""")
        start, keys = None, defaultdict[Step, list[int]](list)
        for line, text in enumerate(peek_text(self.chart.peek(self.template)).split("\n"), 1):
            if start is None:
                start = line if kind.match(text) else None
            elif text.startswith("---"):
                break
            elif written := _KEY.match(text):
                keys[written[1]].append(line)
        return start, keys
