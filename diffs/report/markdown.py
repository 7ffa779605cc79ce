"""A plan for a pull request comment: risks first, always within GitHub's limit."""

import re
from collections.abc import Iterable, Sequence
from typing import Final

from diffs.model.diagnostic import NO_EFFECT
from diffs.model.plan import Plan
from diffs.model.wording import count, some_of
from diffs.report import outline
from diffs.report.overview.build import compared_with
from diffs.report.terminal import printable

LIMIT: Final = 65_536
_ROOM_FOR_CUTS: Final = 800
# No one list may crowd out those after it.
_SECTION_SHARE: Final = LIMIT // 6
_LONGEST_SENTENCE: Final = 600
_LONGEST_LINE: Final = 300
_LINES_OF_A_DIFF: Final = 80
_MOST_FACTS: Final = 10
_MARKUP = re.compile(r"[\\`*_\[\]|~$#!]|:(?=//)|(?<=www)\.|^[-+=]|(?<=\d)[.)](?= )")
_HTML: Final = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_MENTION = re.compile(r"(?<!\w)@(?=\w)")


def render_markdown(plan: Plan, *, facts: Sequence[tuple[str, str]] = ()) -> str:
    """Write the plan. The dashboard adds `facts`: names and values, such as the target."""
    said = outline.diagnostic_groups(plan)
    page = _Page()
    page.add(f"## {_text(plan.headline)}\n\n")
    if facts:
        page.add("".join(f"- **{name}:** {_text(value)}\n" for name, value in facts) + "\n")
    page.add(f"{outline.totals(plan)} Compared with {compared_with(plan)}.\n")
    risks = [f"- **{risk.level}** {_text(risk.message)}\n" for risk in plan.risks]
    page.section("Risks", "risk", risks)
    page.bullets("Blocked", "error", said["error"])
    columns = (*outline.FLEET_COLUMNS, "Why")
    rows = [_row((*cells, "; ".join(why))) for cells, why in outline.fleet_rows(plan)]
    page.section("Machines", "machine group", rows, _row(columns) + "|---" * len(columns) + "|\n")
    page.bullets("Warnings", "warning", said["warning"])
    page.bullets("Will have no effect", "edit without effect", said[NO_EFFECT])
    page.bullets("Left alone", "unaffected group", outline.spared(plan))
    page.bullets("Images", "image", outline.image_lines(plan))
    drift = (f"{change.action} {change.address}" for change in plan.drift)
    page.bullets("Changed outside Terraform", "drifted resource", drift)
    page.changes(outline.edits(plan))
    page.bullets("Notes", "note", said["note"])
    return page.text()


class _Page:
    """Sizes are in UTF-8 bytes, which no way of counting characters exceeds."""

    def __init__(self) -> None:
        self._parts: list[str] = []
        self._room = LIMIT - _ROOM_FOR_CUTS
        self._cuts: list[str] = []

    def add(self, part: str, floor: int = 0) -> bool:
        size = len(part.encode())
        if self._room - size < floor:
            return False
        self._parts.append(part)
        self._room -= size
        return True

    def bullets(self, title: str, noun: str, sentences: Iterable[str]) -> None:
        self.section(title, noun, [f"- {_text(sentence)}\n" for sentence in sentences])

    def section(self, title: str, noun: str, items: Sequence[str], header: str = "") -> None:
        floor = max(self._room - _SECTION_SHARE, 0)
        for shown, item in enumerate(items):
            if not self.add(item if shown else f"\n### {title}\n\n{header}{item}", floor):
                self._cuts.append(count(len(items) - shown, noun))
                return

    def changes(self, edits: Sequence[outline.Edit]) -> None:
        for shown, edit in enumerate(edits):
            if not self.add(("" if shown else "\n### Changes\n") + _edit(edit)):
                left = sum(1 + len(rest.others) for rest in edits[shown:])
                self._cuts.append(count(left, "change"))
                return

    def text(self) -> str:
        if self._cuts:
            omitted = some_of(self._cuts, most=len(self._cuts))
            self._parts.append(
                f"\n> **Cut to fit {LIMIT:,} characters.** Not shown: {omitted}. "
                "The JSON and HTML formats have everything.\n"
            )
        return "".join(self._parts)


def _edit(edit: outline.Edit) -> str:
    change = edit.first
    title = outline.heading(change)
    facts = list(outline.facts(change))
    if len(facts) > _MOST_FACTS + 1:
        facts[_MOST_FACTS:] = [f"{count(len(facts) - _MOST_FACTS, 'more remark')} cut."]
    if edit.others:
        title += f" and {len(edit.others):,} more"
        facts.append(f"{edit.likeness} in {some_of([other.address for other in edit.others], 5)}.")
    lines = outline.diff_lines(change, _LINES_OF_A_DIFF, _LONGEST_LINE)
    if len(lines) > _LINES_OF_A_DIFF + 1:
        lines[_LINES_OF_A_DIFF:] = [
            f"  ... {count(len(lines) - _LINES_OF_A_DIFF, 'more line')} cut"
        ]
    diff = "\n".join(_shortened(line, _LONGEST_LINE) for line in lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", diff))])
    summary = _html(_shortened(title, _LONGEST_SENTENCE))
    listed = "".join(f"- {_text(fact)}\n" for fact in facts)
    block = f"\n{fence}diff\n{diff}\n{fence}\n" if diff else ""
    return f"\n<details><summary>{summary}</summary>\n\n{listed}{block}\n</details>\n"


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(_text, cells))} |\n"


def _text(text: str) -> str:
    return _html(_MARKUP.sub(r"\\\g<0>", _shortened(text, _LONGEST_SENTENCE).strip()))


def _html(text: str) -> str:
    # A zero-width space keeps `@name` from notifying anyone.
    return _MENTION.sub("@&#8203;", text.translate(_HTML))


def _shortened(text: str, most: int) -> str:
    text = printable(text)
    return text if len(text) <= most else f"{text[:most]} ... (cut)"
