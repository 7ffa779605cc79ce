"""Pick the files of a repository that are never applied together with the rest."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Final

from diffs.inputs.roots.layout import Layout
from diffs.inputs.roots.parts import Part
from diffs.inputs.sides.side import Edit, relative
from diffs.model.resource import Address, Resource
from diffs.model.values import as_map, dig, same

_SAMPLES: Final = frozenset({"example", "examples", "samples"})
_TESTS: Final = frozenset({"test", "tests", "e2e"})
_TEST_TOOLS: Final = ("chainsaw.kyverno.io", "kuttl.dev")
_COMPOSITION: Final = ("apiextensions.crossplane.io", "Composition")


class Samples:
    """Looks at both sides of one path, and names each file by its place below that path."""

    def __init__(self, layouts: Sequence[Layout], edit: Edit | None) -> None:
        self._edit = edit
        self._parts: dict[str, list[Part]] = defaultdict(list)
        for layout in layouts:
            for part in (part for part in layout.plain if not part.is_named):
                self._parts[relative(part.path, layout.target)].append(part)

    def fixtures(self) -> set[Part]:
        """Pick the files of Chainsaw and KUTTL tests, which hold assertions and partial objects."""
        suites = {place: _suite(place) for place in self._parts}
        tested = {
            suite
            for place, suite in suites.items()
            if suite and any(map(_is_test, self._parts[place]))
        }
        found = [place for place, suite in suites.items() if suite in tested]
        return self._on_both_sides(found)

    def alternatives(self, fixtures: set[Part]) -> set[Part]:
        """Pick the samples that define an object again, as each shows another way to write it."""
        places = [place for place, parts in self._parts.items() if parts[0] not in fixtures]
        samples = [place for place in places if not _SAMPLES.isdisjoint(place.split("/")[:-1])]
        if not samples:
            return set()
        others = self._resources(sorted({*places} - {*samples}))
        compositions = [one for one in others if (one.group, one.kind) == _COMPOSITION]
        edited = [one for one in compositions if _is_edited(one, compositions)]
        claims = dict(_claim_kinds(others))

        def rank(place: str) -> tuple[bool, bool, str]:
            shows_edit = any(_selects(one, c) for c in edited for one in self._resources([place]))
            return not self._is_changed(place), not shows_edit, place

        # A sample composite shows something only in the scope of its Composition.
        seen = {("", _identity(one, claims)) for one in others if compositions}
        repeats = []
        for place in sorted(samples, key=rank):
            folder = "" if compositions else posixpath.dirname(place)
            defined = {(folder, _identity(one, claims)) for one in self._resources([place])}
            if defined.isdisjoint(seen):
                seen |= defined
            else:
                repeats.append(place)
        return self._on_both_sides(repeats)

    def _is_changed(self, place: str) -> bool:
        part = self._parts[place][0]
        return bool(self._edit and self._edit.is_changed(part.side.key(part.path)))

    def _resources(self, places: Iterable[str]) -> list[Resource]:
        return [one for place in places for p in self._parts[place] for one in p.built.resources]

    def _on_both_sides(self, places: Iterable[str]) -> set[Part]:
        return {part for place in places for part in self._parts[place]}


def _suite(place: str) -> str:
    """Give the outermost folder of tests that holds a file."""
    folders = place.split("/")[:-1]
    return next(("/".join(folders[: i + 1]) for i, f in enumerate(folders) if f in _TESTS), "")


def _is_test(part: Part) -> bool:
    """Go by the text, since a test need not have a name and so be an object."""
    text = part.side.tree.peek(part.path) if part.side.tree.is_file(part.path) else b""
    return any(f"apiVersion: {group}/".encode() in text for group in _TEST_TOOLS)


def _claim_kinds(resources: list[Resource]) -> Iterator[tuple[tuple[str, str], str]]:
    """Yield the group and kind of each claim, with the kind of its composite."""
    for spec in (one.body.get("spec") for one in resources if one.group == _COMPOSITION[0]):
        if claim := dig(spec, "claimNames", "kind"):
            yield (str(dig(spec, "group")), str(claim)), str(dig(spec, "names", "kind"))


def _identity(resource: Resource, claims: dict[tuple[str, str], str]) -> Address:
    """Take a claim for another way to write the composite of the same name."""
    kind = claims.get((resource.group, resource.kind))
    return resource.address._replace(kind=kind, namespace=None) if kind else resource.address


def _is_edited(composition: Resource, of_both_sides: list[Resource]) -> bool:
    return sum(same(composition.body, other.body) for other in of_both_sides) == 1


def _selects(composite: Resource, composition: Resource) -> bool:
    spec = as_map(composite.body.get("spec"))
    settings = spec | as_map(spec.get("crossplane"))
    composed = dig(composition.body, "spec", "compositeTypeRef", "apiVersion")
    if composed != composite.body["apiVersion"]:
        return False
    if name := dig(settings, "compositionRef", "name"):
        return bool(name == composition.name)
    labels = as_map(dig(composition.body, "metadata", "labels"))
    return as_map(dig(settings, "compositionSelector", "matchLabels")).items() <= labels.items()
