"""Find the diagnostic codes in the source without running it.

A code is a literal that is given to a parameter, field or variable named `code`, or that follows
a severity in a call or a tuple. Crossplane's `UnpredictableError` takes a code without its prefix.
"""

import ast
import re
from collections import defaultdict
from itertools import pairwise

SEVERITIES = {"error", "warning", "note"}
CODE = re.compile(r"[a-z][a-z0-9-]+")


def diagnostic_codes(files):
    modules = {file: list(ast.walk(ast.parse(file.read_text()))) for file in files}
    positions, constants = defaultdict(set), defaultdict(list)
    for nodes in modules.values():
        for name, position in _code_parameters(nodes):
            positions[name].add(position)
        for name, value in _assignments(nodes[0].body):
            constants[name].append(value)
    found = set()
    for nodes in modules.values():
        assigned = defaultdict(list)
        for name, value in _assignments(nodes):
            assigned[name].append(value)
        given = list(assigned["code"])
        for node in nodes:
            given += _code_arguments(node, positions)
            if isinstance(node, ast.Call) and _name(node.func) == "UnpredictableError":
                found |= {f"unknown-{subject}" for subject in _literals(node.args[0], assigned)}
        found |= {code for value in given for code in _literals(value, constants)}
    return found


def _code_parameters(nodes):
    """Yield each function and class that takes a `code`, with that parameter's position."""
    for node in nodes:
        if isinstance(node, ast.FunctionDef) and node.name != "__init__":
            names = _parameters(node)
        elif isinstance(node, ast.ClassDef):
            names = [part.target.id for part in node.body if isinstance(part, ast.AnnAssign)]
            for part in node.body:
                if isinstance(part, ast.FunctionDef) and part.name == "__init__":
                    names = _parameters(part)
        else:
            continue
        if "code" in names:
            yield node.name, names.index("code")


def _parameters(function):
    return [given.arg for given in function.args.args if given.arg not in ("self", "cls")]


def _assignments(nodes):
    for node in nodes:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            for target in getattr(node, "targets", None) or [node.target]:
                if isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple):
                    yield from zip(map(_name, target.elts), node.value.elts, strict=False)
                else:
                    yield _name(target), node.value


def _name(node):
    return getattr(node, "id", None) or getattr(node, "attr", None)


def _code_arguments(node, positions):
    if isinstance(node, ast.Call):
        name = _name(node.func)
        yield from (node.args[at] for at in positions.get(name, ()) if at < len(node.args))
        if name in positions:
            yield from (given.value for given in node.keywords if given.arg == "code")
        yield from (second for first, second in pairwise(node.args) if _is_severity(first))
    # Other tuples start with "error" too, but their words have no hyphen.
    elif isinstance(node, ast.Tuple):
        for first, second in pairwise(node.elts):
            if _is_severity(first) and "-" in str(getattr(second, "value", "")):
                yield second


def _is_severity(node):
    return isinstance(node, ast.Constant) and node.value in SEVERITIES


def _literals(node, values):
    match node:
        case ast.Constant(str(text)) if CODE.fullmatch(text) and text not in SEVERITIES:
            yield text
        case ast.IfExp():
            yield from _literals(node.body, values)
            yield from _literals(node.orelse, values)
        case ast.Name(name) | ast.Attribute(attr=name) if name in values:
            for value in values[name]:
                yield from _literals(value, values | {name: []})
