"""Seeded random templates, calls and formats give text or a TemplateError, and nothing else."""

import random
import re

import pytest

from diffs.expand.crossplane.functions.template_functions import FUNCTIONS
from diffs.gotemplate import Dialect, TemplateError, compile_template
from diffs.gotemplate.builtins import BUILTINS
from diffs.gotemplate.fmt import sprintf
from diffs.gotemplate.sprig import sprig_functions
from diffs.gotemplate.unknown import tagged
from tests.support.random_templates import DATA, random_template

DIALECT = Dialect(sprig="all", integers=True, include=True, functions=FUNCTIONS)
NAMES = [function.name for function in (*BUILTINS, *sprig_functions(False), *FUNCTIONS)]
JUNK = [
    *("{{", "}}", "{{-", "-}}", "{{/*", "*/}}", "(", ")", "|", ":=", "=", ",", "$", ".", "`", "'"),
    *('"', "\\", "\0", "\n", "é", "\U0001f600", "1e999", "0x", "1i", "9" * 30, '"\\xff"'),
    *('"\\ud800"', "'\\777'", "{{end}}", "{{else}}", "{{else if 1}}", "{{break}}", "{{range}}"),
    *('{{define "t"}}', '{{template "t" .}}', '{{block "t" .}}', 'include "t"', "nil"),
]
ARGUMENTS = [
    *(f".{key}" for key in DATA),
    *("nil", "0", "-1", "3", "9223372036854775807", "-9223372036854775808", "1e308", "-2.5"),
    *(
        '""',
        '"1.2.3"',
        '"2006-01-02"',
        '"(a|"',
        '"%!"',
        '"{}"',
        '"1h"',
        '"/w=="',
        '"\\xff"',
        '"NaN"',
    ),
    *('"\\"\\\\ud800\\""', '(semver "1.0.0")', '(toDate "2006" "2024")', '(float64 "Inf")'),
    *(".unknown", ".partly", "(list .unknown)", "(keys .map)", '(b64dec "/w==")'),
]
PARTLY_KNOWN = DATA | {"unknown": tagged(1), "partly": f"a-{tagged(2)}"}


def renders(text):
    try:
        # What comes out is hashed, parsed and stored, so it must be text that UTF-8 can hold.
        compile_template(text, DIALECT).render(PARTLY_KNOWN, tag=True).text.encode()
    except TemplateError as error:
        str(error).encode()
        return False
    except Exception as error:
        raise AssertionError(text) from error
    return True


@pytest.mark.parametrize("seed", [1])
def test_damaged_templates(seed):
    chance, rendered = random.Random(seed), 0
    for _ in range(2000):
        tokens = re.findall(r"\w+|\W", random_template(chance))
        for _ in range(chance.randint(1, 2)):
            at = chance.randrange(len(tokens))
            tokens[at : at + chance.randint(0, 2)] = chance.choices(JUNK, k=chance.randint(0, 2))
        rendered += renders("".join(tokens))
    assert 100 < rendered < 1900


@pytest.mark.parametrize("seed", [2])
def test_every_function_with_any_arguments(seed):
    chance, rendered = random.Random(seed), 0
    for name in NAMES * 10:
        call = (
            f"({name} {' '.join(chance.choices(ARGUMENTS, k=chance.choice([1, 1, 2, 2, 3, 4])))})"
        )
        rendered += renders(f"{{{{ {chance.choice(['', 'toYaml', 'toJson', 'len'])} {call} }}}}")
    assert rendered > len(NAMES)


@pytest.mark.parametrize("seed", [3])
def test_any_format(seed):
    chance = random.Random(seed)
    pieces = [*"%%%%%[]*.#+- 0129vsdqxXUcbeEfgGoOtTpw!é", "[1]", "[2]", "999", "9" * 12]
    values = [*DATA.values(), 2**63 - 1, -(2**63), 0xD800, float("inf"), float("nan"), 5e-324]
    for _ in range(10_000):
        layout = "".join(chance.choices(pieces, k=chance.randint(1, 8)))
        try:
            text = sprintf(layout, *chance.choices(values, k=chance.randint(0, 3)))
        except TemplateError:
            continue
        assert text.encode().decode().startswith(layout.partition("%")[0])
