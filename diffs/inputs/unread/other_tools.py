"""Recognise the files of programs that make infrastructure, and that topoplan does not run."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Final

from diffs.inputs.sides.side import Side
from diffs.load.trees import is_prose
from diffs.terraform.plan_file import HCL_SUFFIXES

# By the endings of their files' paths.
_PROGRAMS: Final = {
    "Terraform": HCL_SUFFIXES,
    "Jsonnet": (".jsonnet", ".libsonnet", "/jsonnetfile.json", "/jsonnetfile.lock.json"),
    "Tanka": ("/chartfile.yaml",),
    "CUE": (".cue",),
    "KCL": (".k",),
    "helmfile": ("/helmfile.yaml", "/helmfile.yml", "/helmfile.lock", ".yaml.gotmpl"),
    "Skaffold": ("/skaffold.yaml",),
    "a template engine": (".gotmpl", ".yaml.j2", ".yml.j2"),
}
_OUTPUTS: Final = {
    "Terraform": "a saved plan as `terraform show -json` prints it",
    "Tanka": "the output of `tk export`",
    "helmfile": "the output of `helmfile template`",
    "Skaffold": "the output of `skaffold render`",
}
# A helmfile may have any name.
_HELMFILE: Final = re.compile(r"(?m)^(helmfiles|helmDefaults):|^releases:")
_ACTION: Final = re.compile(r"\{\{[^{}\n]*\}\}|\$\{[^{}\n]*\}")
_WORD: Final = re.compile(r"[\w*./-]+")
_FILE: Final = re.compile(r"[\w*]\.[a-z]\w*$")


def not_run(program: str) -> str:
    """Say what to plan in place of a program's files."""
    return f"topoplan does not run {program}. Plan {_OUTPUTS.get(program, 'its output')}"


class OtherTools:
    def __init__(self, side: Side) -> None:
        self._side = side

    def program_of(self, path: str) -> str | None:
        """Name the program that a file is written for."""
        if path.endswith(".md.gotmpl"):  # helm-docs makes a chart's README from it.
            return None
        if name := next((name for name, ends in _PROGRAMS.items() if path.endswith(ends)), None):
            return name
        if path.endswith("/spec.json") and "tanka.dev/" in self._side.text(path):
            return "Tanka"
        text = self._side.text(path) if path.endswith((".yaml", ".yml")) else ""
        is_helmfile = ("chart:" in text or "helmfiles:" in text) and _HELMFILE.search(text)
        return "helmfile" if is_helmfile else None

    def reader_of(self, path: str) -> str | None:
        """Name the program that a file is for, or whose source names the file."""
        if is_prose(path):
            return None
        named = (name for pattern, name in self._mentions.items() if fnmatchcase(path, pattern))
        return self.program_of(path) or next(named, None)

    @cached_property
    def _mentions(self) -> dict[str, str]:
        return {
            pattern: name
            for path in self._side.files
            # Skaffold mostly names what goes into images.
            if (name := self.program_of(path)) and name != "Skaffold"
            for pattern in _files_named_in(self._side.text(path), posixpath.dirname(path))
        }


def _files_named_in(text: str, folder: str) -> Iterator[str]:
    for word in set(_WORD.findall(_ACTION.sub("*", text.replace("${path.module}", ".")))):
        if _FILE.search(word):
            yield posixpath.normpath(f"{folder}/{word}")
            # Such a path may also start in a folder of libraries.
            if "/" in word and word[0].isalnum():
                yield f"*/{word}"
