"""Checks every import statement, those inside functions included."""

import re
import sys
import tomllib
from graphlib import CycleError, TopologicalSorter
from importlib.metadata import packages_distributions

import grimp
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.needs import REPOSITORY

PROJECT = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
OURS = ("dashboard", "diffs")


@pytest.fixture(scope="module")
def graph():
    return grimp.build_graph(*OURS, include_external_packages=True, cache_dir=None)


def names_of(requirements):
    return {canonicalize_name(Requirement(line).name) for line in requirements}


def undeclared(modules, requirements):
    declared, providers = names_of(requirements), packages_distributions()
    return sorted(
        module
        for module in set(modules) - sys.stdlib_module_names
        if declared.isdisjoint(map(canonicalize_name, providers.get(module, [module])))
    )


def test_no_module_imports_itself_through_others(graph):
    modules = [module for module in graph.modules if module.startswith(OURS)]
    imports = {module: graph.find_modules_directly_imported_by(module) for module in modules}
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        pytest.fail(f"import cycle: {' -> '.join(reversed(error.args[1]))}")


def test_every_library_that_the_product_imports_is_declared(graph):
    extras = PROJECT["optional-dependencies"]
    optional = [line for name in extras.keys() - {"test", "lint"} for line in extras[name]]
    imported = {module.partition(".")[0] for module in graph.modules} - set(OURS)
    assert undeclared(imported, PROJECT["dependencies"] + optional) == []


def test_every_library_that_tests_and_tools_import_is_declared():
    statement = re.compile(
        r"^\s*(?:from (\w+)[\w.]* import |import (\w+)[\w.]*(?: as \w+)?$)", re.M
    )
    folders = ("tests", "benchmarks", "scripts")
    files = [file for folder in folders for file in (REPOSITORY / folder).rglob("*.py")]
    imported = {a or b for file in files for a, b in statement.findall(file.read_text())}
    extras = [line for lines in PROJECT["optional-dependencies"].values() for line in lines]
    ours = {*OURS, *folders, "hatch_build"}
    assert undeclared(imported - ours, PROJECT["dependencies"] + extras) == []


def test_every_declared_library_is_pinned():
    extras = [line for lines in PROJECT["optional-dependencies"].values() for line in lines]
    lines = (REPOSITORY / "constraints.txt").read_text().splitlines()
    pinned = names_of(line for line in lines if line and not line.startswith("#"))
    assert names_of(PROJECT["dependencies"] + extras) - pinned == {"topoplan"}
