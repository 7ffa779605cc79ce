"""Carry the source files of a Composition's functions from the build to the Crossplane expander."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Final, TypeAlias

from diffs.model.lazy_regex import lazy
from diffs.model.values import Json, canonical, dig

# The folders of a KCL program's files: its own module, and below VENDOR each dependency.
MAIN: Final = "main"
VENDOR: Final = "vendor"

# As function-kcl tells a location from KCL code.
_LOCATION: Final = lazy(r"[./]|(oci|https?)://|git::|github\.com|gitlab\.com/|bitbucket\.org/")


@dataclass(frozen=True)
class FunctionCode:
    """What one step runs, apart from the text in its input."""

    # By path below MAIN or VENDOR. Empty for a function in another language than KCL.
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    # The names by which the user knows those files.
    shown: Mapping[str, str] = field(default_factory=dict)
    # The files to run. Empty if the source is inline.
    entries: tuple[str, ...] = ()
    # A hash of each file that comes from the planned repository, by its shown name.
    own_files: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    # Whether a project's generated models were replaced by schemas that accept anything.
    has_stub_models: bool = False
    # Why the files cannot be had.
    failure: str | None = None

    @cached_property
    def digest(self) -> bytes:
        hashes = {name: hashlib.sha256(data).digest() for name, data in self.files.items()}
        parts = (sorted(hashes.items()), self.entries, sorted(self.own_files.values()))
        return hashlib.sha256(repr((parts, self.failure is None)).encode()).digest()


# By `code_key`. A Composition has this as `Resource.code`.
CodeByStep: TypeAlias = Mapping[bytes, FunctionCode]


def code_key(step: Json) -> bytes:
    """Identify a step by what decides its code, so that a stored revision finds that code too."""
    spec = dig(step, "input", "spec")
    return canonical(
        [dig(step, "functionRef", "name"), dig(spec, "source"), dig(spec, "dependencies")]
    )


def is_kcl_location(source: str) -> bool:
    return bool(_LOCATION.match(source))
