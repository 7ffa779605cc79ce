"""Choose among versions and tags as Helm, Flux and Argo CD do."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cmp_to_key
from typing import Final

from diffs.gotemplate.errors import TemplateError
from diffs.gotemplate.semver import parse_version, satisfies
from diffs.load.references import Reference
from diffs.model.limits import MEGABYTE
from diffs.model.regexp import PatternError, compile_re2
from diffs.remote.content import SourceError

_EXACT: Final = re.compile(r"v?\d+\.\d+\.\d+(?:[-+_][\w.+-]+)?")


def is_exact(version: str) -> bool:
    return bool(_EXACT.fullmatch(version))


def choose(reference: Reference, names: Iterable[str]) -> str | None:
    """Give the version of exactly that name, or else the highest in the range."""
    # An OCI tag cannot hold "+", so Helm writes "_".
    spelled = {name if reference.kind == "git" else name.replace("_", "+"): name for name in names}
    for exact in (reference.version, reference.version.replace("_", "+")):
        if exact in spelled:
            return spelled[exact]
    if not reference.semver:
        return None
    if reference.semver_filter:
        try:
            pattern = compile_re2(reference.semver_filter, MEGABYTE)
        except PatternError:
            raise SourceError("its semverFilter is not a regular expression") from None
        spelled = {text: name for text, name in spelled.items() if pattern.search(name)}
    fitting = []
    for text in sorted(spelled, reverse=True):
        with suppress(TemplateError):  # Not every tag is a version, nor every revision a range.
            fitting += [text] * satisfies(reference.semver, text)
    return spelled[max(fitting, key=cmp_to_key(_compare))] if fitting else None


def _compare(one: str, other: str) -> int:
    return int(parse_version(one).Compare(parse_version(other)))
