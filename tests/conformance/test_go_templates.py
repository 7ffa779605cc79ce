"""Templates and formats against Go: recorded results, and the Go inside kubectl."""

import json
import random
import subprocess
from contextlib import suppress

import pytest

from diffs.gotemplate import Dialect, TemplateError, compile_template
from diffs.gotemplate.fmt import sprintf
from diffs.gotemplate.sprig import sprig_functions
from tests.support.go_cases import cases, go_typed
from tests.support.needs import program
from tests.support.random_templates import DATA, random_template
from tests.support.recorded import recorded

ARGUMENTS = [
    *("0", "7", "-42", "65", "1000000", "0.0", "2.5", "-1234.5678", "1e21", "1e-7", "123456789.0"),
    *('""', '"héllo"', '"a\\"b\\n"', "true", "nil", ".list", ".map"),
]
OBJECT = {
    "apiVersion": "example.org/v1",
    "kind": "Sample",
    "metadata": {"name": "sample"},
    "list": ["a", 1.5, None],
    "map": {"b": True, "a": "x"},
}


@pytest.mark.parametrize("case", cases("cluster-api/go-template.json"))
def test_recorded_template(case):
    if case.get("error"):
        with pytest.raises(TemplateError):
            compile_template(case["template"]).render(case["data"])
    else:
        assert compile_template(case["template"]).render(case["data"]).text == case["output"]


@pytest.mark.parametrize("case", cases("crossplane/go-fmt.json"))
def test_recorded_format(case):
    values = [go_typed(argument["value"]) for argument in case["args"]]
    assert sprintf(case["format"], *values) == case["output"]


def test_the_hermetic_functions_are_exactly_sprigs():
    names = json.loads(recorded("cluster-api/sprig-functions.json").read_text())
    assert sorted(function.name for function in sprig_functions(hermetic=True)) == sorted(names)


def random_printf(chance):
    def directive():
        flags = "".join(chance.sample("+- 0", chance.choice([0, 0, 1, 2])))
        index = chance.choice(["", "", "", "", "[1]", "[2]", "[9]"])
        width = chance.choice(["", "", "5", "12", "*"])
        precision = chance.choice(["", "", ".", ".0", ".2", ".10"])
        return f"%{flags}{width}{precision}{index}{chance.choice('vvssddfgeqxXtTocUGE%')}"

    layout = "|".join(directive() for _ in range(chance.randint(1, 2)))
    arguments = chance.choices(ARGUMENTS[:4] + ARGUMENTS[5:], k=chance.randint(0, 3))
    return f"{{{{ printf {json.dumps(layout)} {' '.join(arguments)} }}}}"


def printed_by_go(templates, data, folder):
    (folder / "template").write_text("\x1e".join(templates))
    command = [program("kubectl"), "label", "--local", "-f", "-", "a=b"]
    command += ["-o", f"go-template-file={folder / 'template'}"]
    printed = subprocess.run(command, input=json.dumps(data).encode(), capture_output=True)
    assert printed.returncode == 0, printed.stderr[-500:]
    return dict(zip(templates, printed.stdout.decode().split("\x1e"), strict=True))


def test_random_formats_print_as_in_go(tmp_path):
    chance = random.Random(6)
    actions = [random_printf(chance) for _ in range(2000)]
    ours = {a: compile_template(a, Dialect("none")).render(OBJECT).text for a in actions}
    assert ours == printed_by_go(actions, OBJECT, tmp_path)


def test_random_templates_print_as_in_go(tmp_path):
    """kubectl stops at the first error, so it is given those that render here."""
    chance, data, ours = random.Random(7), OBJECT | DATA, {}
    for text in (random_template(chance) for _ in range(2000)):
        with suppress(TemplateError):
            ours[text] = compile_template(text, Dialect("none")).render(data).text
    assert len(ours) > 500
    assert ours == printed_by_go(list(ours), data, tmp_path)
