"""Finds the root module in an upload. This needs no Django, so the command line uses it too."""

import posixpath
from collections.abc import Iterable, Iterator
from typing import Final

from diffs.load.text import decode
from diffs.load.trees import Source
from diffs.model.errors import InputError, LimitError
from diffs.terraform.plan_file import HCL_SUFFIXES
from diffs.terraform.terraformer.configuration import check_files, holds_values
from diffs.terraform.terraformer.run import PROVIDER_LOCK

# The files are kept in a ConfigMap and a Secret, each of at most 1 MiB.
_MOST_BYTES: Final = 1_000_000


def root_module(sources: Iterable[Source]) -> dict[str, bytes]:
    """Return the files by their path in the module, without folders that enclose them all."""
    files: dict[str, bytes] = {}
    for path, data in (file for source in sources for file in _files(source)):
        if path in files:
            raise InputError("the configuration has two files of this name", path)
        files[path] = decode(data, path).encode() if path.endswith(HCL_SUFFIXES) else data
    while len(tops := {path.partition("/")[0] for path in files}) == 1 and tops != files.keys():
        files = {path.partition("/")[2]: data for path, data in files.items()}
    check_files(files)
    if not any("/" not in p and p.endswith(HCL_SUFFIXES) and not holds_values(p) for p in files):
        raise InputError("the top folder of the configuration holds no .tf or .tofu file")
    if sum(len(path) + len(data) for path, data in files.items()) > _MOST_BYTES:
        raise LimitError("the configuration is larger than the 1 MB that a workspace can keep")
    return files


def _files(source: Source) -> Iterator[tuple[str, bytes]]:
    tree = source.tree
    if not tree.is_folder(source.path):
        yield posixpath.basename(source.path), tree.read(source.path)
        return
    for path in tree.walk(source.path):
        name = posixpath.relpath(path, source.path)
        if not any(map(_is_hidden, name.split("/"))):
            yield name, tree.read(path)


def _is_hidden(name: str) -> bool:
    """Match the likes of .terraform, .git and .env, which must not be stored in the cluster."""
    return name == "__MACOSX" or (name.startswith(".") and name != PROVIDER_LOCK)
