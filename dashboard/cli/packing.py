"""Packs the files that a build read, so that a dashboard builds the same objects from them."""

import io
import os
import posixpath
import tarfile
from collections.abc import Sequence
from dataclasses import dataclass

import click
import orjson

from dashboard.cli.client import Form
from dashboard.plans.roots import build_roots
from dashboard.workspaces.configuration import root_module
from diffs.inputs.builder import Builder
from diffs.inputs.submission import Submission
from diffs.load.sources import open_upload
from diffs.load.trees import MemoryTree, Source, is_within
from diffs.model.errors import InputError, LimitError
from diffs.model.limits import Limits
from diffs.planning.digests import intent_digest


@dataclass(frozen=True)
class Pack:
    """An archive, and the paths in it that stand for the paths that the user named."""

    archive: bytes
    roots: list[str]

    def form(self, side: str) -> Form:
        field = "root" if side == "desired" else f"{side}_root"
        return [(side, (f"{side}.tar.gz", self.archive)), *((field, root) for root in self.roots)]


def pack(sources: Sequence[Source], limits: Limits, root: str | None = None) -> Pack:
    """Build the sources, and rehearse the server's build to prove that the pack is complete."""
    builder = Builder(limits)
    built = builder.build(sources, root)
    for note in built.diagnostics:
        if note.code == "skipped-file" and note.severity != "note":
            click.echo(f"warning: {note.message}", err=True)
    packed = _pack_files(sources, root)
    if _builds_alike(packed, built, builder, limits):
        return packed
    click.echo(
        "warning: these files build differently inside an archive, as they do through a symbolic "
        "link. Sending the built objects instead; the plan will not name their source lines.",
        err=True,
    )
    return _pack_objects(built)


def pack_configuration(sources: Sequence[Source]) -> Form:
    return [("terraform", ("terraform.tar.gz", _archive(root_module(sources))))]


def _pack_files(sources: Sequence[Source], root: str | None) -> Pack:
    files: dict[str, bytes] = {}
    roots = []
    for number, source in enumerate(sources, 1):
        # Archives and standard input have no place of their own among the other paths.
        apart = len(sources) > 1 and type(source.tree) is MemoryTree
        folder = f"input-{number}" if apart else ""
        top = _place(source, source.path, folder)
        if root and source.tree.is_folder(source.path):
            top = posixpath.normpath(posixpath.join(top, root))
        read = source.tree.files_read
        files |= {_place(source, path, folder): data for path, data in read.items()}
        roots.append(top)
    roots = [top for top in roots if any(is_within(name, top) for name in files)]
    # Names stay as the command line shows them, unless some lie outside the current folder.
    places, here = [*map(posixpath.dirname, files), *roots], os.getcwd()  # noqa: PTH109
    inside = all(is_within(place, here) for place in places)
    ancestor = here if inside else posixpath.commonpath(places)
    archive = _archive({posixpath.relpath(name, ancestor): data for name, data in files.items()})
    return Pack(archive, [posixpath.relpath(top, ancestor) for top in roots] or ["."])


def _place(source: Source, path: str, folder: str) -> str:
    return posixpath.abspath(posixpath.join(folder, source.tree.display(path)))


def _builds_alike(packed: Pack, built: Submission, builder: Builder, limits: Limits) -> bool:
    try:
        upload = open_upload([("pack.tar.gz", packed.archive)], limits)
        again = build_roots(builder, upload, packed.roots)
    except LimitError:
        raise
    except InputError:
        return False
    return intent_digest(again, b"") == intent_digest(built, b"")


def _pack_objects(built: Submission) -> Pack:
    files = {f"terraform-{n}.json": orjson.dumps(p.content) for n, p in enumerate(built.terraform)}
    items = [resource.body for resource in built.resources]
    listing = {"apiVersion": "v1", "kind": "List", "items": items}
    files["built.json"] = orjson.dumps(listing, option=orjson.OPT_INDENT_2)
    return Pack(_archive(files), list(files))


def _archive(files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=3) as archive:
        for name, data in sorted(files.items()):
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()
