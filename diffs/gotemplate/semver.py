"""Masterminds/semver constraints. gotpl's differ on wildcards and on `1.31-0`."""

import re
from collections.abc import Callable
from typing import Any, Final, NamedTuple

from gotpl.funcs.sprig.semver import Version, semver

from diffs.gotemplate.errors import TemplateError
from diffs.gotemplate.values import Int64

_MAX_LENGTH: Final = 512
_VERSION: Final = r"v?[0-9xX*]+(?:\.[0-9xX*]+){0,2}(?:-[0-9A-Za-z.-]+)?(?:\+[0-9A-Za-z.-]+)?"
_RANGE: Final = re.compile(rf"({_VERSION})\s+-\s+({_VERSION})")
_TERM: Final = re.compile(rf"\s*(>=|=>|<=|=<|!=|~>|[~^<>=]|)\s*({_VERSION})(?:\s*,|\s+|$)")

# What a template may ask of a version.
MEMBERS: Final[dict[str, Callable[..., Any]]] = {
    "Major": lambda version: Int64(version.Major),
    "Minor": lambda version: Int64(version.Minor),
    "Patch": lambda version: Int64(version.Patch),
    "Prerelease": Version.Prerelease,
    "Metadata": Version.Metadata,
    "Original": Version.Original,
    "String": Version.__str__,
    "Compare": Version.Compare,
    "Equal": lambda version, other: version.Compare(other) == 0,
    "LessThan": lambda version, other: version.Compare(other) < 0,
    "LessThanEqual": lambda version, other: version.Compare(other) <= 0,
    "GreaterThan": lambda version, other: version.Compare(other) > 0,
    "GreaterThanEqual": lambda version, other: version.Compare(other) >= 0,
    "IncMajor": lambda version: _bumped(version, version.Major + 1, 0, 0),
    "IncMinor": lambda version: _bumped(version, version.Major, version.Minor + 1, 0),
    "IncPatch": lambda version: _bumped(
        version, version.Major, version.Minor, version.Patch + (not version.Prerelease())
    ),
}


class _Term(NamedTuple):
    operator: str
    bound: Version
    # How many of major, minor and patch were given as numbers.
    given: int


def parse_version(text: str) -> Version:
    try:
        return semver(text if len(text) <= _MAX_LENGTH else "")
    except ValueError:
        raise TemplateError("invalid semantic version") from None


def satisfies(constraint: str, text: str) -> bool:
    if len(constraint) > _MAX_LENGTH:
        raise TemplateError("the version constraint is too long")
    groups = [_terms(group) for group in _RANGE.sub(r">= \1, <= \2", constraint).split("||")]
    version = parse_version(text)
    return any(
        all(_holds(term, version) for term in terms)
        for terms in groups
        if not version.Prerelease() or any(term.bound.Prerelease() for term in terms)
    )


def _bumped(version: Version, major: int, minor: int, patch: int) -> Version:
    return semver(f"{'v' if version.Original().startswith('v') else ''}{major}.{minor}.{patch}")


def _terms(group: str) -> list[_Term]:
    terms: list[_Term] = []
    rest = group.strip()
    while rest or not terms:
        match = _TERM.match(rest)
        if match is None:
            raise TemplateError("improper version constraint")
        core, dash, prerelease = match[2].removeprefix("v").partition("+")[0].partition("-")
        parts = core.split(".")
        given = next((i for i, part in enumerate(parts) if part in ("x", "X", "*")), len(parts))
        bound = ".".join([*parts[:given], "0", "0", "0"][:3]) + dash + prerelease
        terms.append(_Term(match[1], parse_version(bound), given))
        rest = rest[match.end() :]
    return terms


def _holds(term: _Term, version: Version) -> bool:
    bound, given = term.bound, term.given
    ours = (version.Major, version.Minor, version.Patch)
    theirs = (bound.Major, bound.Minor, bound.Patch)
    order = version.Compare(bound)
    # A bare `*` is compared as 0.0.0 by the ordering operators.
    partial = given in (1, 2)
    match term.operator:
        case ">=" | "=>":
            return order >= 0
        case "<":
            return order < 0
        case ">":
            return ours[:given] > theirs[:given] if partial else order > 0
        case "<=" | "=<":
            return ours[: given or 2] <= theirs[: given or 2] if given < 3 else order <= 0
        case "!=":
            other_prerelease = given == 2 and version.Prerelease() != bound.Prerelease()
            return ours[:given] != theirs[:given] or other_prerelease if partial else order != 0
        case "^":
            fixed = min(given, next((i + 1 for i, part in enumerate(theirs) if part), 3))
            return order >= 0 and ours[:fixed] == theirs[:fixed]
        case "" | "=" if given == 3:
            return order == 0
    fixed = 0 if theirs == (0, 0, 0) and not partial else min(given, 2)
    return order >= 0 and ours[:fixed] == theirs[:fixed]
