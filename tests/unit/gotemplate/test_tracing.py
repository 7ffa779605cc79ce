"""What a render says about the data that it read, and about values that it cannot know."""

import pytest

from diffs.gotemplate import HERMETIC, PLAIN, Dialect, TemplateError, compile_template
from diffs.model.values import UNKNOWN, clone

DATA = {"a": {"b": "x", "c": "y"}, "on": True, "list": [{"n": 1}], "later": UNKNOWN}


def render(text, dialect=HERMETIC, **options):
    return compile_template(text, dialect).render(DATA, **options)


@pytest.mark.parametrize(
    ("text", "reads"),
    [
        ("{{ .a.b }}", {("a", "b")}),
        ("{{ .a | toJson }}", {("a",)}),
        ("{{ .absent.deep | default 1 }}", {("absent", "deep")}),
        ("{{ $a := .a }}{{ $a.c | upper }}", {("a", "c")}),
        ('{{ index . "a" "b" }}', {("a", "b")}),
        ('{{ dig "a" "b" "" . }}', {("a", "b")}),
        ("{{ (default dict .a).b }}", {("a", "b")}),
        ("{{ range .list }}{{ .n }}{{ end }}", {("list", 0, "n")}),
        ('{{ define "t" }}{{ .root.a.b }}{{ end }}{{ template "t" dict "root" . }}', {("a", "b")}),
        ('{{ $d := dict }}{{ $_ := set $d "k" .a.b }}{{ $d }}', {("a", "b")}),
    ],
)
def test_output_leads_back_to_its_data(text, reads):
    assert render(text).spans[-1].reads == reads


def test_conditions_count_as_read_and_branches_not_taken_do_not():
    rendered = render("{{ if .on }}\n{{ .a.b }}{{ else }}{{ .a.c }}{{ end }}")
    assert rendered.reads == {("on",), ("a", "b")}
    assert (rendered.spans[-1].line, rendered.spans[-1].conditions) == (2, {("on",)})


def test_a_template_cannot_change_the_data():
    before = clone(DATA)
    assert render('{{ $_ := unset .a "b" }}{{ .a }}').text == "map[c:y]"
    assert before == DATA


@pytest.mark.parametrize(
    ("text", "output"),
    [
        ("{{ .later | sha256sum | trunc 5 }}", UNKNOWN),
        ("{{ .later.id }}", UNKNOWN),
        ('{{ index . "later" 0 }}', UNKNOWN),
        ("{{ add .later 1 }}", UNKNOWN),
        ('{{ printf "%d" .later }}', UNKNOWN),
        ('{{ printf "id-%s" .later }}', f"id-{UNKNOWN}"),
        ("{{ randInt 1 9 | toString | b64enc }}", UNKNOWN),
        ("{{ list 1 .later | len }}", "2"),
        ('{{ dig "a" "b" .later . }}', "x"),
        ("{{ .a.b | default .later }}", "x"),
    ],
)
def test_unknown_values_are_carried_and_never_computed_with(text, output):
    rendered = render(text)
    assert (rendered.text, rendered.guessed) == (output, False)


@pytest.mark.parametrize(
    ("head", "guessed"),
    [
        ("if .later", True),
        ("range .later", True),
        ('if eq .later "a"', True),
        ("if or false .later", True),
        ("if and .later false", False),
        ("if eq . nil", False),
    ],
)
def test_a_branch_on_an_unknown_value_is_a_guess(head, guessed):
    assert render(f"{{{{ {head} }}}}x{{{{ end }}}}").guessed == guessed


def test_tags_tell_unknown_values_apart_by_how_they_were_made():
    upper, again, lower = render(
        "{{upper .later}}|{{upper .later}}|{{lower .later}}", tag=True
    ).text.split("|")
    assert upper == again != lower


def test_a_marker_survives_or_makes_the_result_unknown():
    rendered = render('{{ print .a.b "-db" }} {{ upper .a.b }}', markers=("x",))
    assert rendered.text == f"x-db {UNKNOWN}"


def test_unsorted_keys_are_reported():
    assert render('{{ keys .a | join "," }}').unordered
    assert not render('{{ keys .a | uniq | sortAlpha | join "," }}').unordered


def test_the_plain_dialect_has_no_sprig_and_no_missing_keys():
    assert render("{{ slice .a.b 0 1 }}", PLAIN).text == "x"
    for text in ("{{ upper .a.b }}", "{{ .absent }}"):
        with pytest.raises(TemplateError):
            render(text, PLAIN)


def test_whole_numbers_are_floats_or_int64_by_dialect():
    text = '{{ printf "%T" (index .list 0).n }}'
    assert (render(text).text, render(text, Dialect(integers=True)).text) == ("float64", "int64")


@pytest.mark.parametrize(
    ("constraint", "version", "holds"),
    [
        (">= 1.x", "1.2.3", True),
        ("> 1.31-0", "1.31.5", False),
        ("<= 1.31-0", "1.31.5-rc.1", True),
        ("^0.2", "0.3.0", False),
        ("1.29 - 1.31", "1.30.0-rc.1", False),
    ],
)
def test_version_constraints(constraint, version, holds):
    assert render(f'{{{{ semverCompare "{constraint}" "{version}" }}}}').text == str(holds).lower()
