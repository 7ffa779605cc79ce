"""Write a plan as text for a terminal."""

from collections.abc import Iterable, Iterator
from typing import Final

from diffs.model.diagnostic import NO_EFFECT
from diffs.model.plan import Plan
from diffs.model.wording import some_of
from diffs.report import outline, sharing
from diffs.report.appliers import Appliers
from diffs.report.grouping import Edit, group_changes
from diffs.report.terminal import printable

_BOLD, _DIM, _RED, _GREEN, _YELLOW, _CYAN = "1", "2", "31", "32", "33", "36"
_BY_SIGN: Final = {"+": _GREEN, "-": _RED, "@": _CYAN}
_BY_LEVEL: Final = {"critical": f"{_BOLD};{_RED}", "high": _RED, "medium": _YELLOW, "low": ""}
_LINES_OF_A_NEW_OBJECT: Final = 200

_Line = tuple[str, str]  # The style, and the text.


def render_text(plan: Plan, colour: bool = False) -> str:
    lines = ((style, printable(text).rstrip()) for style, text in _lines(plan))
    return "".join(
        f"\x1b[{style}m{text}\x1b[0m\n" if colour and style else f"{text}\n"
        for style, text in lines
    )


def _lines(plan: Plan) -> Iterator[_Line]:
    said = outline.diagnostic_groups(plan)
    yield _BOLD, f"{plan.headline}."
    yield _DIM, outline.basis(plan)
    yield from _section("Scopes", _scopes(plan))
    yield from _section("Applications", (("", text) for text in outline.application_lines(plan)))
    yield from _section("Blocked", ((_RED, text) for text in said["error"]))
    risks = ((_BY_LEVEL[r.level], f"[{r.level}] {outline.risk_sentence(r)}") for r in plan.risks)
    yield from _section("Risks", risks)
    yield from _section("Machines", _fleet(plan))
    yield from _section("Left alone", (("", text) for text in outline.spared(plan)))
    yield from _section("Warnings", ((_YELLOW, text) for text in said["warning"]))
    yield from _section("Will have no effect", (("", text) for text in said[NO_EFFECT]))
    yield from _section("Images", (("", text) for text in outline.image_lines(plan)))
    yield from _section("Remote sources", (("", str(source)) for source in plan.sources))
    drift = (("", f"{change.action} {change.address}") for change in plan.drift)
    yield from _section("Changed outside Terraform", drift)
    appliers = Appliers(plan)
    for heading, edit in sharing.with_headings(group_changes(plan).edits):
        if heading:
            yield from (("", ""), (f"{_BOLD};{_CYAN}", f"== {heading} =="))
        yield from _edit(edit, appliers)
    yield from _section("Notes", ((_DIM, text) for text in said["note"]))
    yield "", ""
    yield _BOLD, outline.totals(plan)


def _section(title: str, lines: Iterable[_Line]) -> Iterator[_Line]:
    for position, (style, text) in enumerate(lines):
        if not position:
            yield from (("", ""), (_BOLD, title))
        yield style, f"  {text}"


def _scopes(plan: Plan) -> Iterator[_Line]:
    rows = list(outline.scope_rows(plan))
    width = max((len(name) for name, _, _ in rows), default=0)
    for name, result, applications in rows:
        yield "", f"{name.ljust(width)}  {result}"
        if applications:
            yield _DIM, f"    through {some_of(applications, 6)}"
    yield from ((_DIM, text) for text in outline.other_scopes(plan))


def _fleet(plan: Plan) -> Iterator[_Line]:
    rows = list(outline.fleet_rows(plan))
    if not rows:
        return
    table = [(outline.FLEET_COLUMNS, []), *rows]
    widths = [max(map(len, column)) for column in zip(*(cells for cells, _ in table), strict=True)]
    for cells, reasons in table:
        yield "", "  ".join(cell.ljust(width) for cell, width in zip(cells, widths, strict=True))
        yield from ((_DIM, f"    {reason}") for reason in reasons)


def _edit(edit: Edit, appliers: Appliers) -> Iterator[_Line]:
    change = edit.first
    yield "", ""
    yield _BOLD, f"{outline.MARKS[change.action]} {outline.heading(edit)}"
    yield from ((_YELLOW, f"    {fact}") for fact in outline.facts(edit, appliers))
    for line in outline.diff_lines(change, _LINES_OF_A_NEW_OBJECT):
        yield _BY_SIGN.get(line[0], ""), f"    {line}"
    others = sharing.object_names(edit)[1:]
    if repetition := sharing.repetition(edit, below_heading=True):
        yield "", f"    {repetition}{':' if others else '.'}"
    yield from ((_DIM, f"      {name}") for name in others)
    yield from ((_YELLOW, f"    {sentence}") for sentence, _ in sharing.exceptions(edit))
