"""Gather the variables of a Kustomization's `postBuild`."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Final

from diffs.gitops.flux.data import Entry, entry_at, read_data
from diffs.gitops.flux.envsubst import envsubst
from diffs.gitops.flux.reading import Reading, named
from diffs.gotemplate.unknown import tagged
from diffs.model.errors import InputError
from diffs.model.resource import Resource
from diffs.model.values import Json, as_map

_OPT_OUT: Final = "kustomize.toolkit.fluxcd.io/substitute"
_NAME: Final = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_USE: Final = re.compile(r"\$\{#?(\w+)")
_SIMPLE: Final = re.compile(r"\$\{[^${}]{1,200}\}")


def names_used_in(text: str) -> frozenset[str]:
    return frozenset(_USE.findall(text))


def is_opted_out(resource: Resource) -> bool:
    return "disabled" in (resource.labels.get(_OPT_OUT), resource.annotations.get(_OPT_OUT))


class Variables:
    def __init__(self, reading: Reading) -> None:
        self.repository, post_build = reading.repository, reading.spec["postBuild"]
        self.entries: dict[str, Entry] = {}
        # The objects that may set variables which Git does not show, each with its tag.
        self.outside: dict[str, str] = {}
        for reference in post_build["substituteFrom"]:
            address, data = read_data(reading, reference)
            self.entries |= data.entries
            if data.others:
                self.outside[named(address)] = data.others
        inline = post_build["substitute"]
        for name in as_map(inline.value):
            if not isinstance(inline[name].value, str | None):
                raise inline[name].error(f"the variable {name} must be text; quote it")
            self.entries[name] = entry_at(inline[name])
        self._is_always_on = post_build["substituteStrategy"].value == "Always"

    @property
    def is_on(self) -> bool:
        """Without any variable, Flux leaves even `$$` and defaults alone."""
        return bool(self.entries or self.outside or self._is_always_on)

    def value(self, name: str, has_default: bool) -> str:
        if entry := self.entries.get(name):
            return entry.text.replace("\n", "")
        return tagged(name, *self.outside.values()) if self.outside and not has_default else ""

    def edited_since(self, old: "Variables") -> list[str]:
        names = sorted({*self.entries, *old.entries})
        return [name for name in names if self.value(name, True) != old.value(name, True)]

    def check_names(self) -> None:
        for name in self._bad_names():
            raise self.entries[name].where.error(
                f"Flux refuses the variable name {name!r}; use letters, digits and _"
            )

    def as_inputs(self, used: Iterable[str] | None) -> Json:
        """Give all that decides how text with the `used` names is filled in. None: any name."""
        names = self.entries if used is None else used
        values = {name: [self.value(name, True), self.value(name, False)] for name in names}
        return [self.is_on, self._bad_names(), values, self.outside if used is None else None]

    def fill_in(self, text: str) -> str:
        """Fill in what can be, in the text of a file."""

        def filled(found: re.Match[str]) -> str:
            with suppress(InputError):
                return envsubst(found[0], self.value)
            return found[0]

        return _SIMPLE.sub(filled, text)

    def _bad_names(self) -> list[str]:
        return [name for name in self.entries if not _NAME.fullmatch(name)]
