"""Show an edit on a stand-in, where an ApplicationSet's real Applications cannot be known.

A stand-in is an Application with placeholders. Where a path has one, the repository's own folders
and files suggest the values: `overlays/PLACEHOLDER` gives a variant for each overlay.
"""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Final

from diffs.gitops.argo_cd.application import (
    ApplicationLink,
    follow_application,
    paths_in,
    written_sources,
)
from diffs.gitops.argo_cd.locations import files_below, locate, within
from diffs.gitops.argo_cd.quota import Budget
from diffs.gitops.argo_cd.rows import PLACEHOLDER
from diffs.load.excerpt import Excerpt
from diffs.load.follower import Repository
from diffs.load.trees import MANIFEST_SUFFIXES, Source
from diffs.model.limits import MEGABYTE
from diffs.model.regexp import PatternError, compile_re2
from diffs.model.resource import Resource
from diffs.model.values import Json, Object, as_list, as_map, dig

# The URL that a stand-in's source gets if it may be this repository's.
_HERE: Final = "this repository"
_VARIANT_COST: Final = 4_000


@dataclass
class Variants:
    # Each link, with the values that were put in place of placeholders.
    links: list[tuple[ApplicationLink, tuple[str, ...]]] = field(default_factory=list)
    # Whether a path is wholly unknown, so that any manifest may be read.
    may_read_anything: bool = False
    # Whether it is a guess that the sources are in this repository.
    is_guess: bool = False


def variants_of(stand_in: Resource, repository: Repository, budget: Budget) -> Variants:
    found = Variants()
    sources = [source.value for source in written_sources(Excerpt.of(stand_in)["spec"])]
    patterns: list[str] = []
    resolved = []
    for source in sources:
        paths, url = paths_in(source, sources), str(source.get("repoURL") or "")
        revision = str(source.get("targetRevision") or "")
        is_guess = bool(PLACEHOLDER.search(url))
        revision = "" if PLACEHOLDER.search(revision) else revision
        globs = (PLACEHOLDER.sub("*", path) for path in paths)
        if not source.get("chart") and (
            is_guess or locate(url, revision, globs, repository).is_edited
        ):
            found.is_guess |= is_guess
            patterns += filter(PLACEHOLDER.search, paths)
            source = source | {"repoURL": _HERE}
        resolved.append(source)
    open_ended = [path for path in patterns if not PLACEHOLDER.sub("", path).strip("/.")]
    found.may_read_anything = bool(open_ended)
    if open_ended:
        return found
    # A values file that only one side has must give the same variant on both.
    tops = list(filter(None, (repository.top, repository.other_top)))
    made = (g for top in tops for path in patterns for g in _guesses(path, top, repository, budget))
    guesses = {tuple(sorted(guess.items())): guess for guess in made}
    for guess in list(guesses.values()) or [{}]:
        budget.spend(_VARIANT_COST)
        filled = _filled(list(map(_without_unknown_files, resolved)), guess)
        folders = [
            str(one["path"]) for one in filled if one.get("repoURL") == _HERE and one.get("path")
        ]
        if all(files_below(repository.top, folder, repository) for folder in folders):
            body = _filled(stand_in.body, guess)
            key = "sources" if as_list(dig(body, "spec", "sources")) else "source"
            spec = body["spec"] | {key: filled if key == "sources" else next(iter(filled), None)}
            spec.pop("sourceHydrator", None)
            link = follow_application(
                replace(stand_in, body=body | {"spec": spec}), repository, _HERE
            )
            # A guess proves no new Application, unless the edit adds the very folder for one.
            other = repository.other_top
            is_added = other and not all(files_below(other, f, repository) for f in folders)
            link.is_moot = not is_added
            found.links.append((link, tuple(filter(None, guess.values()))))
    return found


def every_manifest(repository: Repository) -> frozenset[str]:
    top = repository.top
    paths = (path for path in files_below(top, "", repository) if "/." not in f"/{path}")
    found = (within(top, path) for path in paths if path.endswith(MANIFEST_SUFFIXES))
    return frozenset(file.path for file in found if file)


def _guesses(
    pattern: str, top: Source, repository: Repository, budget: Budget
) -> Iterator[dict[str, str]]:
    """Yield the values of the placeholders under which a path is a file or folder here."""
    pattern = posixpath.normpath(pattern.strip("/"))
    names, pieces = PLACEHOLDER.findall(pattern), PLACEHOLDER.split(pattern)
    literals = [
        "".join(f"\\x{{{ord(c):x}}}" for c in piece).replace(r"\x{2a}", ".*") for piece in pieces
    ]
    # Only a leading placeholder, such as a base path, is taken to hold slashes.
    text = "([^/]*)".join(literals)
    text = text if pieces[0] else text.replace("([^/]*)", "(.*?)", 1)
    try:
        compiled = compile_re2(text, MEGABYTE)
    except PatternError:
        return
    folder = pieces[0].rpartition("/")[0]

    def listed() -> list[str]:
        files = files_below(top, folder, repository)
        steps = (file.split("/") for file in files if "/." not in f"/{file}" and file.isprintable())
        return sorted({"/".join(one[:end]) for one in steps for end in range(1, len(one) + 1)})

    paths = repository.remember((_guesses, top, folder), listed)
    budget.spend(5 * len(paths))
    needle = max("*".join(pieces).split("*"), key=len)
    for path in paths:
        if needle in path and (found := compiled.fullmatch(path)):
            yield dict(zip(names, found.groups(), strict=True))


def _filled(value: Json, guess: dict[str, str]) -> Json:
    if isinstance(value, dict):
        return {key: _filled(child, guess) for key, child in value.items()}
    if isinstance(value, list):
        return [_filled(item, guess) for item in value]
    if isinstance(value, str):
        return PLACEHOLDER.sub(lambda found: guess.get(found[0], found[0]), value)
    return value


def _without_unknown_files(source: Object) -> Object:
    """Let the values files be missing whose names hold a placeholder."""
    helm = as_map(source.get("helm"))
    if not PLACEHOLDER.search(str(helm.get("valueFiles"))):
        return source
    return source | {"helm": helm | {"ignoreMissingValueFiles": True}}
