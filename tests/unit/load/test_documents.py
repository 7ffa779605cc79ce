import codecs
import random

import pytest

from diffs.load.documents import Parser, parse_documents
from diffs.load.text import decode
from diffs.model.errors import InputError, LimitError
from diffs.model.limits import Limits
from diffs.model.values import canonical
from diffs.report.yaml_lines import to_yaml
from tests.support.objects import random_value


def values(text):
    return [document.value for document in parse_documents(text, "in.yaml")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a: &b {x: 1, z: 1}\nc:\n  <<: *b\n  x: 2", {"x": 2, "z": 1}),
        ("a: &b {x: 1}\nc:\n  x: 2\n  <<: *b", {"x": 1}),
        ("a: &b {x: 1}\nb: &d {x: 2}\nc:\n  <<: [*b, *d]", {"x": 1}),
        ("a: &b 1\nb: &b 2\nc: *b", 2),
        (
            "c: {1: a, 1.5: b, on: c, n: d, 0644: e}",
            {"1": "a", "1.5": "b", "true": "c", "false": "d", "420": "e"},
        ),
        ("c: [!!binary aGk=, !foo bar, !!str 1, !!int '2']", ["hi", "bar", "1", 2]),
        (
            "c: [1.0, 1e3, 08, 0o644, y, yEs, 12:30:45, 2024-01-15, =]",
            [1, 1000, 8, 420, True, "yEs", "12:30:45", "2024-01-15", "="],
        ),
        (
            '{"c": [1.0, 9223372036854775808, "\\ud83d\\ude00", "\\ud83d"]}',
            [1, 2.0**63, "😀", "\ufffd"],
        ),
        ("{c: flow}", "flow"),
    ],
)
def test_values_are_read_as_kubectl_reads_them(text, expected):
    assert canonical(values(text)[0]["c"]) == canonical(expected)


def test_empty_documents_are_dropped_and_lines_are_kept():
    empty = "%YAML 1.1\n---\n# Source: a.yaml\n---\n\n"
    text = empty + "--- # note\n# b\na:\n  - 1\n  - b: 2\n...\n---\nnull\n"
    (document,) = parse_documents(text)
    assert (document.line, document.line_of(("a", 1, "b")), document.line_of(("a", 9))) == (
        8,
        10,
        8,
    )


def test_concatenated_json_keeps_lines_and_names_duplicate_keys():
    first, second = parse_documents('{"a": 1}\n\n{\n"b": [1,\n 2],\n"c": 1,\n"c": 2}')
    assert (first.line, second.line, second.line_of(("b", 1))) == (1, 3, 5)
    assert second.duplicate_keys == [("c", 7)]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.encode("utf-16"),
        lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("---\n", "---\n\ufeff").encode(),
        lambda text: text.replace("---\n", "\ufeff---\n").encode(),
    ],
)
def test_how_a_file_was_saved_makes_no_difference(save):
    assert values(decode(save("a: |\n  é\n  b\n---\nc: 1\n"))) == [{"a": "é\nb\n"}, {"c": 1}]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("a: 1\n---\nb:\n\tc: 1", 4, "tab"),
        ("a: 1\nb: 'open\nc: 2\n", 2, "end of stream"),
        ("a: 1\n<<<<<<< HEAD\nb: 1\n=======\nb: 2\n>>>>>>> main\n", 2, "merge conflict"),
        ("a: 1\nb: {{ .Values.b }}\n", 2, "unrendered template"),
        ("a: 1\n{{- if .Values.b }}\nb: 1\n{{- end }}\n", 2, "unrendered template"),
        ("{{- if .Values.b }}\nb: 1\n{{- end }}\n", 1, "unrendered template"),
        ("```yaml\na: 1\n```", 1, "code fence"),
        ("a:\xa01\nb: 2", 2, "no-break space"),
        ("a: 1\n--- b: 2", 2, "only a comment"),
        ("a: 1\n...\nb: 2", 3, "document start"),
        ("a: 1\nb: .inf", 2, "quote it"),
        ("a: 1\n~: 1", 2, "null"),
        ("a: &a [*a]", 1, "anchor"),
        ("a: é\nb: \x07", 2, "control character"),
        ('{"a": 1,\n"b": [}', 2, "invalid JSON"),
    ],
)
def test_faults_name_file_line_and_cause(text, line, cause):
    with pytest.raises(InputError, match=f"^in.yaml:{line}: .*{cause}"):
        values(text)


def test_a_syntax_error_does_not_quote_the_line():
    with pytest.raises(InputError) as raised:
        values("password: hunter2hunter2: x\n")
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("opening", ["[", '{"a":', "a: [", "- "])
def test_deep_nesting_is_refused(opening):
    with pytest.raises(LimitError, match="deeper than 200"):
        values(opening * 50_000)


def test_nesting_is_allowed_up_to_the_limit_also_through_aliases():
    assert values("a: " + "[" * 199 + "]" * 199)
    with pytest.raises(LimitError, match="deeper than 200"):
        values(f"a: &a {'[' * 150}{']' * 150}\nb: {'[' * 150}*a{']' * 150}")


@pytest.mark.parametrize("seed", ["x", "[]", "x" * 100_000])
def test_an_alias_bomb_is_refused(seed):
    levels = [f"k{n + 1}: &k{n + 1} [{', '.join([f'*k{n}'] * 9)}]" for n in range(12)]
    with pytest.raises(LimitError, match="alias bomb"):
        values("\n".join([f"k0: &k0 {seed}", *levels]))


def test_aliases_may_add_more_to_a_longer_file():
    levels = [f"k{n + 1}: &k{n + 1} [{', '.join([f'*k{n}'] * 9)}]" for n in range(5)]
    text = "\n".join(["k0: &k0 [x]", *levels])
    with pytest.raises(LimitError, match="alias bomb"):
        values(text)
    assert values(f"{text}\npadding: {'x' * 20_000}")[0]["k1"] == [["x"]] * 9


def test_what_is_written_reads_back_the_same():
    rng = random.Random(1)
    for _ in range(1500):
        value = {"a": random_value(rng)}
        assert canonical(values(to_yaml(value))) == canonical([value])


def test_damaged_text_gives_a_value_or_an_input_error():
    rng = random.Random(2)
    refused = 0
    for _ in range(2000):
        value = {"a": random_value(rng), "b": random_value(rng)}
        text = list(rng.choice([to_yaml(value), canonical(value).decode()]))
        for _ in range(rng.randrange(1, 4)):
            text[rng.randrange(len(text))] = rng.choice(
                [*"&*!|>{}[]:-?#\"'\\\n\t ", "<<: ", "!!int "]
            )
        try:
            for document in parse_documents("".join(text)):
                assert document.line_of(("a", 0)) >= 1
                canonical(document.value)
        except InputError:
            refused += 1
    assert 0 < refused < 2000


@pytest.mark.parametrize(
    "one",
    [
        '{"apiVersion": "v1", "kind": "A"}\n',
        '{\n  "kind": "A",\n  "apiVersion": "v1"\n}\n',
        "{apiVersion: v1, kind: A}\n---\n",
        "- {apiVersion: v1, kind: A}\n",
        "- apiVersion: v1\n  kind: A\n  owners:\n  - {apiVersion: v1}\n",
    ],
)
def test_too_many_objects_are_refused_before_they_are_parsed(one):
    parser = Parser(Limits(max_objects=3))
    assert parser.parse(one * 3)
    with pytest.raises(LimitError, match="more than 3 objects"):
        parser.parse(one * 4 + "]")


def test_a_comment_may_stand_between_a_directive_and_its_document():
    assert values("a: |\n  x\n%YAML 1.1\n# why\n---\nb: 1") == [{"a": "x\n"}, {"b": 1}]


def test_long_runs_take_linear_time():
    """Each of these would outlast the test run if a pattern searched it again and again."""
    many = 300_000
    for start, line in (("", "%TAG a\n"), ("a: |\n", " {{ b }}\n")):
        with pytest.raises(InputError):
            values(start + line * many + "\n\n]\n---\n")
    value = {"a": "1" + "g" * 3 * many + "\t"}
    assert values(to_yaml(value)) == [value]
