import json
import random
import re

import pytest

from diffs.model.values import SENSITIVE
from diffs.report.html import render_html
from diffs.report.long_lines import LONGEST_LINE, pieces
from diffs.report.markdown import render_markdown
from diffs.report.sides import Line
from diffs.report.text import render_text
from tests.support.pages import config_map, parse
from tests.support.plans import plan_of


def line(text, masks_change=False):
    return Line(1, text, (), (), (), masks_change)


@pytest.mark.parametrize("size", [30, 6000])
@pytest.mark.parametrize("separators", [(",", ":"), (", ", ": ")])
def test_every_edit_of_a_long_json_line_is_shown_in_every_format(size, separators):
    old = {f"key{n}": {"allow": False, "n": n} for n in range(size)}
    edits = {1: "FIRST", size // 2: "MIDDLE", size - 2: "LAST"}
    new = old | {f"key{n}": {"allow": word, "n": n} for n, word in edits.items()}
    plan = plan_of(*(config_map("c", f=json.dumps(v, separators=separators)) for v in (new, old)))
    marked = " ".join(parse(render_html(plan)).texts(".diff ins mark"))
    for shown in (marked, render_text(plan), render_markdown(plan)):
        assert re.findall("FIRST|MIDDLE|LAST", shown) == list(edits.values())
        assert len(shown) < 5000


def test_the_middle_of_a_new_long_line_is_on_the_page():
    page = parse(render_html(plan_of(config_map("c", f=f"{'a,' * 5000}MIDDLE{',z' * 5000}"))))
    assert "MIDDLE" in "".join(page.texts(".diff ins"))


def test_the_pieces_hold_both_lines_whole_and_are_short():
    rng = random.Random(4)
    for _ in range(300):
        words = rng.choice([["ab,", "c ", "dd;", "e"], ["x"], ["k" * 70, ", "]])
        old = rng.choices(words, k=rng.randrange(1, 400))
        new = list(old)
        for _ in range(rng.randrange(5)):
            at = rng.randrange(len(new))
            new[at : at + rng.randrange(30)] = ["Q"] * rng.randrange(1, 30)
        texts = "".join(old), "".join(new)
        sides = zip(*pieces(*map(line, texts)), strict=True)
        for text, side in zip(texts, sides, strict=True):
            first, *rest = (piece.text for piece in side if piece)
            assert first + "".join(piece.partition("… ")[2] for piece in rest) == text
            assert max(map(len, (first, *rest))) <= LONGEST_LINE


@pytest.mark.parametrize("offset", range(470, 600, 7))
def test_a_changed_secret_in_a_long_line_is_marked_wherever_the_line_breaks(offset):
    hidden = line(f"{'x' * offset}{SENSITIVE}{'x' * 900}", masks_change=True)
    marked = [new.text for _, new in pieces(hidden, hidden) if new.masks_change]
    assert 0 < len(marked) <= 2
    assert SENSITIVE in "".join(marked).replace("  … ", "")
