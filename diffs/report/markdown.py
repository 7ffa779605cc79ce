"""Write a plan as a pull request comment, with the risks first and within GitHub's size limit."""

import re
from collections.abc import Iterable, Sequence
from typing import Final

from diffs.model.diagnostic import NO_EFFECT
from diffs.model.plan import Plan
from diffs.model.wording import count, some_of
from diffs.report import outline, sharing
from diffs.report.appliers import Appliers
from diffs.report.grouping import Edit, group_changes
from diffs.report.terminal import printable

LIMIT: Final = 65_536
_ROOM_FOR_CUTS: Final = 800
_LONGEST_SENTENCE: Final = 600
_LONGEST_LINE: Final = 300
_LINES_OF_A_DIFF: Final = 80
_MOST_FACTS: Final = 10
_MARKUP = re.compile(r"[\\`*_\[\]|~$#!]|:(?=//)|(?<=www)\.|^[-+=]|(?<=\d)[.)](?= )")
_HTML: Final = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_MENTION = re.compile(r"(?<!\w)@(?=\w)")


def render_markdown(
    plan: Plan, *, facts: Sequence[tuple[str, str]] = (), limit: int = LIMIT
) -> str:
    """Write the plan. The dashboard adds `facts`: names and values, such as the target."""
    # A sentence is cut at its end, so a long list of objects would push out the message.
    said = outline.diagnostic_groups(plan, name_every_error=False)
    page = _Page(limit)
    page.add(f"## {plain_text(plan.headline)}\n\n")
    if facts:
        page.add("".join(f"- **{name}:** {plain_text(value)}\n" for name, value in facts) + "\n")
    page.add(f"{outline.totals(plan)} {plain_text(outline.basis(plan))}\n")
    scopes = [(name, what, some_of(apps, 6)) for name, what, apps in outline.scope_rows(plan)]
    width = 3 if any(applications for _, _, applications in scopes) else 2
    head = _table_head(outline.SCOPE_COLUMNS[:width])
    page.section("Scopes", "scope", [_row(cells[:width]) for cells in scopes], head)
    for sentence in outline.other_scopes(plan):
        page.add(f"\n{sentence}\n")
    page.bullets("Applications", "application", outline.application_lines(plan))
    risks = [f"- **{r.level}** {plain_text(outline.risk_sentence(r))}\n" for r in plan.risks]
    page.section("Risks", "risk", risks)
    page.bullets("Blocked", "error", said["error"])
    columns = (*outline.FLEET_COLUMNS, "Why")
    rows = [_row((*cells, "; ".join(why))) for cells, why in outline.fleet_rows(plan)]
    page.section("Machines", "machine group", rows, _table_head(columns))
    page.bullets("Warnings", "warning", said["warning"])
    page.bullets("Will have no effect", "edit without effect", said[NO_EFFECT])
    page.bullets("Left alone", "unaffected group", outline.spared(plan))
    page.bullets("Images", "image", outline.image_lines(plan))
    page.bullets("Remote sources", "remote source", map(str, plan.sources))
    drift = (f"{change.action} {change.address}" for change in plan.drift)
    page.bullets("Changed outside Terraform", "drifted resource", drift)
    page.changes(group_changes(plan).edits, Appliers(plan))
    page.bullets("Notes", "note", said["note"])
    return page.text()


class _Page:
    """Collects parts while they fit. It counts UTF-8 bytes, the strictest measure of length."""

    def __init__(self, limit: int) -> None:
        self._parts: list[str] = []
        self._limit, self._room = limit, limit - _ROOM_FOR_CUTS
        self._cuts: list[str] = []

    def add(self, part: str, floor: int = 0) -> bool:
        size = len(part.encode())
        if self._room - size < floor:
            return False
        self._parts.append(part)
        self._room -= size
        return True

    def bullets(self, title: str, noun: str, sentences: Iterable[str]) -> None:
        self.section(title, noun, [f"- {plain_text(sentence)}\n" for sentence in sentences])

    def section(self, title: str, noun: str, items: Sequence[str], header: str = "") -> None:
        floor = max(self._room - self._limit // 6, 0)  # No list may crowd out those after it.
        for shown, item in enumerate(items):
            if not self.add(item if shown else f"\n### {title}\n\n{header}{item}", floor):
                self._cuts.append(count(len(items) - shown, noun))
                return

    def changes(self, edits: Sequence[Edit], appliers: Appliers) -> None:
        for shown, (heading, edit) in enumerate(sharing.with_headings(edits)):
            titles = "" if shown else "\n### Changes\n"
            if heading:
                titles += f"\n#### {plain_text(heading)}\n"
            if not self.add(titles + _edit(edit, appliers)):
                left = sum(len(rest.changes) for rest in edits[shown:])
                self._cuts.append(count(left, "change"))
                return

    def text(self) -> str:
        if self._cuts:
            omitted = some_of(self._cuts, most=len(self._cuts))
            self._parts.append(
                f"\n> **Cut to fit {self._limit:,} characters.** Not shown: {omitted}. "
                "The JSON and HTML formats have everything.\n"
            )
        return "".join(self._parts)


def _edit(edit: Edit, appliers: Appliers) -> str:
    change = edit.first
    title = outline.heading(edit)
    facts = list(outline.facts(edit, appliers))
    if len(facts) > _MOST_FACTS + 1:
        facts[_MOST_FACTS:] = [f"{count(len(facts) - _MOST_FACTS, 'more remark')} cut."]
    if others := sharing.object_names(edit)[1:]:
        title += f" and {len(others):,} more"
        facts.append(f"{sharing.likeness(edit)} in {some_of(others, 2 if edit.scopes else 5)}.")
    elif repetition := sharing.repetition(edit, below_heading=True):
        facts.append(f"{repetition}.")
    # In the title, because the rest is folded.
    title = ". ".join([title, *(sentence[:-1] for sentence, _ in sharing.exceptions(edit))])
    lines = outline.diff_lines(change, _LINES_OF_A_DIFF)
    if len(lines) > _LINES_OF_A_DIFF + 1:
        lines[_LINES_OF_A_DIFF:] = [
            f"  ... {count(len(lines) - _LINES_OF_A_DIFF, 'more line')} cut"
        ]
    diff = "\n".join(_shortened(line, _LONGEST_LINE) for line in lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", diff))])
    summary = _html(_shortened(title, _LONGEST_SENTENCE))
    listed = "".join(f"- {plain_text(fact)}\n" for fact in facts)
    block = f"\n{fence}diff\n{diff}\n{fence}\n" if diff else ""
    return f"\n<details><summary>{summary}</summary>\n\n{listed}{block}\n</details>\n"


def _table_head(columns: Sequence[str]) -> str:
    return _row(columns) + "|---" * len(columns) + "|\n"


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(plain_text, cells))} |\n"


def plain_text(text: str) -> str:
    """Escape a user's text, on one line, so that it is no markup and mentions nobody."""
    return _html(_MARKUP.sub(r"\\\g<0>", _shortened(text, _LONGEST_SENTENCE).strip()))


def _html(text: str) -> str:
    # A zero-width space keeps `@name` from notifying anyone.
    return _MENTION.sub("@&#8203;", text.translate(_HTML))


def _shortened(text: str, most: int) -> str:
    text = printable(text)
    return text if len(text) <= most else f"{text[:most]} ... (cut)"
