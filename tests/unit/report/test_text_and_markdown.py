import re

import pytest
from markdown_it import MarkdownIt

from diffs.assess.ignore import parse_rules
from diffs.report.markdown import LIMIT, render_markdown
from diffs.report.text import render_text
from tests.support.needs import REPOSITORY
from tests.support.objects import config_map, deployment, named
from tests.support.plans import plan_of

HOSTILE = "<img src=x> **b** [l](http://a.example) ``` | @team \x1b[2J\n```\n# h </details>"


def hostile_plan():
    thing = named("example.com/v1", "Thing", HOSTILE)
    return plan_of([config_map(a=HOSTILE), deployment(image=HOSTILE)], [config_map(a="1"), thing])


def test_an_embedded_file_gets_a_line_diff():
    lines = [f"line {number}\n" for number in range(40)]
    edited = [*lines[:20], "edited\n", *lines[21:]]
    text = render_text(plan_of(config_map(f="".join(edited)), config_map(f="".join(lines))))
    assert re.findall(r"^    ([-+]) +(.*)", text, re.MULTILINE) == [
        ("-", "line 20"),
        ("+", "edited"),
    ]
    assert "line 3\n" not in text


def test_the_same_edit_is_printed_once_with_every_address():
    base, desired = ([config_map(f"c{n}", a=value) for n in range(5)] for value in ("old", "new"))
    text = render_text(plan_of(desired, base))
    assert text.count("a: new") == 1
    assert all(f"ConfigMap/default/c{n}" in text for n in range(5))


def test_users_text_cannot_drive_a_terminal():
    assert "\x1b" not in render_text(hostile_plan())
    assert "\x1b[2J" not in render_text(hostile_plan(), colour=True)


def test_users_text_is_not_markup_in_markdown():
    html = MarkdownIt("commonmark").enable("table").render(render_markdown(hostile_plan()))
    assert not re.search(r"<img|<a |<h1|<strong>b", html)
    assert html.count("<details>") == html.count("</details>") == 3


def test_markdown_always_fits_with_risks_first_and_says_what_it_cut():
    base = [named("v1", "Namespace", "shop"), *(config_map(f"c{n}", a="😀") for n in range(900))]
    desired = [config_map(f"c{n}", a=f"{n}" + "😀" * 400) for n in range(900)]
    markdown = render_markdown(plan_of(desired, base))
    assert LIMIT * 0.9 < len(markdown.encode()) <= LIMIT
    assert markdown.index("Deletes Namespace shop") < markdown.index("<details>")
    assert f"Not shown: {901 - markdown.count('<details>')} changes" in markdown


def test_a_change_of_trailing_blanks_can_be_seen():
    plan = plan_of(config_map(f="a \nb\n"), config_map(f="a\nb\n"))
    assert "a\u2423\n" in render_text(plan)
    assert "a\u2423\n" in render_markdown(plan)


def test_markdown_cuts_a_long_line_around_its_edit():
    old, new = (config_map(f=f"{'a' * 900}-{word}-{'z' * 900}") for word in ("old", "new"))
    text = render_markdown(plan_of(new, old))
    assert "a-old-z" in text
    assert "a-new-z" in text


def test_an_ignored_field_is_left_out_beside_one_that_is_shown():
    old, new = (config_map(a=v, z=f"{v}-kept", **dict.fromkeys("bcdefghijk", "x")) for v in "PQ")
    text = render_text(plan_of(new, old, ignore=parse_rules("- path: data.a")))
    assert "z: Q-kept" in text
    assert "a: Q" not in text


def test_a_field_that_is_ignored_in_one_object_is_still_shown_for_another():
    between = dict.fromkeys("bcdefghijk", "x")
    old, new = ([config_map(n, a=v, z=v, **between) for n in ("one", "two")] for v in "PQ")
    plan = plan_of(new, old, ignore=parse_rules("- {name: one, path: data.a}"))
    assert "a: Q" in render_text(plan)
    assert "a: Q" in render_markdown(plan)


@pytest.mark.parametrize(
    ("example", "overlay", "said"),
    [
        ("20-crossplane", "", "In a name, xxxxx stands for random letters."),
        ("40-kustomize", "overlays/production", "In a name, (hash) hides a suffix"),
        ("60-terraform", "", "Compared with Terraform's state; manifests with the previous"),
    ],
)
def test_text_says_what_the_page_says(example, overlay, said):
    folder = REPOSITORY / "dashboard/demo/examples" / example
    plan = plan_of(folder / "desired" / overlay, folder / "base" / overlay)
    assert said in render_text(plan)
    assert said in render_markdown(plan)
