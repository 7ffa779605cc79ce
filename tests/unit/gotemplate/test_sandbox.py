"""A template from an upload reaches no Python, and cannot run long or fill memory."""

import pytest

from diffs.gotemplate import Dialect, TemplateError, compile_template

EVERYTHING = Dialect(sprig="all", include=True)
BIG = '{{ $big := repeat 1000000 "a" }}'


def render(text, /, **data):
    return compile_template(text, EVERYTHING).render(data)


@pytest.mark.parametrize(
    "text",
    [
        "{{ .text.upper }}",
        "{{ .text.__class__ }}",
        "{{ .items.append 1 }}",
        '{{ (semver "1.0.0").__class__ }}',
        '{{ (semver "1.0.0")._original }}',
        '{{ (toDate "2006" "2024").tzinfo }}',
        "{{ call .text }}",
        '{{ env "HOME" }}',
        '{{ expandenv "$HOME" }}',
    ],
)
def test_python_and_the_environment_are_out_of_reach(text):
    with pytest.raises(TemplateError):
        render(text, text="a", items=[])


def test_a_map_has_keys_but_no_methods():
    assert render("{{ .map.items }} {{ .map.__class__ }}", map={}).text == "<no value> <no value>"


@pytest.mark.parametrize(
    "text",
    [
        '{{ repeat 2000000000 "x" }}',
        "{{ until 2000000000 }}",
        "{{ untilStep 0 -2000000000 -1 }}",
        "{{ seq 2000000000 }}",
        "{{ seq -2000000000 2000000000 }}",
        '{{ indent 2000000000 "x" }}',
        '{{ repeat 100000 "\\n" | nindent 100000 }}',
        '{{ printf (repeat 1000 "%1000000[1]d") 1 }}',
        '{{ printf "%1000000v" (until 1000) }}',
        BIG + '{{ replace "a" $big $big }}',
        BIG + '{{ replace "" $big $big }}',
        BIG + "{{ join $big (until 10000) }}",
        BIG + "{{ wrapWith 1 $big $big }}",
        BIG + '{{ regexReplaceAll "a" $big $big }}',
        BIG + '{{ regexFindAll "a*b|a" $big -1 }}',
        BIG + "{{ trimAll $big $big }}",
        BIG + "{{ toDate $big $big }}",
        "{{ uniq (until 100000) }}",
        '{{ $s := "x" }}{{ range 99 }}{{ $s = print $s $s }}{{ end }}',
        "{{ $l := list 1 }}{{ range 99 }}{{ $l = concat $l $l }}{{ end }}",
        "{{ $l := list }}{{ range 99 }}{{ $l = list $l $l }}{{ end }}{{ toJson $l }}",
        "{{ $l := list }}{{ range 99 }}{{ $l = list $l $l }}{{ end }}{{ $l }}",
        "{{ $l := list }}{{ range 99 }}{{ $l = list $l $l }}{{ end }}{{ dict $l 1 }}",
        '{{ $d := dict }}{{ $_ := set $d "self" $d }}{{ $d }}',
        "{{ range 2000000000 }}{{ end }}",
        '{{ define "r" }}{{ template "r" }}{{ end }}{{ template "r" }}',
        '{{ define "r" }}{{ include "r" 1 }}{{ end }}{{ include "r" 1 }}',
        '{{ range 99 }}{{ derivePassword 1 "long" "a" "b" "c" }}{{ end }}',
        "{{ " + "(" * 5000 + "1" + ")" * 5000 + " }}",
        "{{ if 1 }}" * 5000 + "{{ end }}" * 5000,
    ],
    ids=lambda text: text[-40:],
)
def test_runaway_templates_are_stopped(text):
    with pytest.raises(TemplateError):
        render(text)


def test_half_a_surrogate_pair_in_json_is_replaced():
    written = r'["\ud800", "\ud83d\ude00", "\\ud800"]'
    assert render("{{ fromJson .s }}", s=written).text == "[\ufffd \U0001f600 \\ud800]"


def test_a_regular_expression_does_not_backtrack():
    assert render('{{ regexMatch "(a+)+$" (print (repeat 5000 "a") "b") }}').text == "false"


def test_keys_are_not_generated_and_hosts_are_not_looked_up():
    rendered = render('{{ (genCA "ca" 1).Cert }} {{ genPrivateKey "rsa" }} {{ getHostByName "a" }}')
    assert rendered.text == " ".join(["(known after apply)"] * 3)
    assert rendered.random == {"genCA", "genPrivateKey", "getHostByName"}


@pytest.mark.parametrize(
    "text",
    ["{{ mustFromJson .s }}", "{{ semver .s }}", "{{ first .s }}", "{{ mustRegexMatch .s .s }}"],
)
def test_an_error_names_its_line_and_quotes_no_data(text):
    with pytest.raises(TemplateError) as raised:
        render(f"one\n{text}", s="(hunter2")
    assert raised.value.line == 2
    assert "hunter2" not in str(raised.value)
