"""Pack the files that a plan needs, so that a dashboard makes the same plan from them."""

import io
import os
import posixpath
import tarfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Final

import orjson

from diffs.inputs.builder import Builder
from diffs.inputs.options import BuildOptions
from diffs.inputs.submission import Submission, Unread
from diffs.inputs.unread.ledger import FileLedger
from diffs.load.archives.packed_links import LINKS_FILE, links_followed
from diffs.load.sources import open_upload
from diffs.load.trees import MemoryTree, Source, Tree, is_within
from diffs.model.diagnostic import Diagnostic
from diffs.model.errors import InputError, LimitError
from diffs.model.values import canonical
from diffs.remote.bundle import Bundle, pack_bundle
from diffs.remote.usage import pins_of

# An unread file may be anything, such as a key. These go in its place, so that the dashboard
# still names the file. The side's name makes the two versions differ.
_STAND_IN: Final = "# Not sent: {side}\n"
_STAND_IN_FOR_OBJECTS: Final = "# Not sent: {side}\n# {{apiVersion: , kind: , metadata: }}\n"


@dataclass(frozen=True)
class Pack:
    """An archive, and the paths in it that stand for the paths that the user named."""

    archive: bytes
    roots: list[str]


@dataclass(frozen=True)
class Packs:
    by_side: dict[str, Pack]
    # The options under which the archives give the same plan.
    options: BuildOptions
    warnings: list[Diagnostic]
    # The remote sources that the builds used, and the hash of each that the desired side used.
    bundle: bytes | None = None
    pins: dict[str, str] = field(default_factory=dict)


def pack(sides: dict[str, list[Source]], options: BuildOptions) -> Packs:
    return pack_built(Builder(options.limits).build_all(sides, options), options)


def pack_built(
    built: dict[str, Submission], options: BuildOptions, unmentioned: Collection[str] = ()
) -> Packs:
    """Pack the sides, then rehearse the dashboard's build to prove that the packs are complete.

    `unmentioned` names changed files that reached no object, which the plan need not name.
    """
    desired = built["desired"]
    contents = _contents_to_send(built, unmentioned)
    # Where an approval covers objects, the built objects can be sent in place of links.
    covers_files = desired.by_scope is not None or bool(desired.intent and desired.intent().files)
    packs = {side: _pack_files(one, contents, covers_files) for side, one in built.items()}
    is_whole = any(side.has_inner_roots for one in built.values() for side in _ledger(one).sides)
    if is_whole:
        packs = {s: p if s == "current" else replace(p, roots=[]) for s, p in packs.items()}
    bundle = pack_bundle(one.remote for one in built.values())
    # A dashboard of an earlier version knows neither option, so each is set only if needed.
    is_followed = any(_ledger(desired).followed.values()) and len(packs["desired"].roots) == 1
    codes = {found.code for found in desired.diagnostics} if options.all_roots else set()
    is_lenient = not codes.isdisjoint({"unknown-build", "assumed-values"})
    options = replace(
        options,
        all_roots=desired.by_scope is not None or is_followed or is_whole or is_lenient,
        repo_urls=options.repo_urls or tuple(desired.repo_urls),
        sources=(Bundle(bundle, options.limits),) if bundle else (),
    )
    warnings = [
        note
        for one in built.values()
        for note in one.diagnostics
        if note.code == "skipped-file" and note.severity != "note"
    ]
    if _builds_alike(packs, built, options):
        return Packs(packs, options, warnings, bundle, pins_of(desired.remote))
    cause = "these files build differently inside an archive, as they do through a symbolic link"
    if covers_files:
        raise InputError(f"{cause}; replace the link with a copy, or choose a root without it")
    message = f"T{cause[1:]}. Sending the built objects instead; "
    message += "the plan will not name their source lines."
    warnings.append(Diagnostic("warning", "skipped-file", message))
    return Packs({side: _pack_objects(one) for side, one in built.items()}, options, warnings)


def pack_files(files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=3) as archive:
        for name, data in sorted(files.items()):
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


def _ledger(built: Submission) -> FileLedger:
    assert isinstance(built.ledger, FileLedger)
    return built.ledger


def _contents_to_send(
    built: dict[str, Submission], unmentioned: Collection[str]
) -> dict[Source, bytes]:
    desired, base = built["desired"], built.get("base")
    needed = {file for one in built.values() for file in needed_files(one)}
    needed.update(desired.intent().files if desired.intent else ())
    stand_ins = {}
    # A file that is sent for one side only would look edited.
    for edit in _ledger(desired).edits or ():
        for one, other in ((edit.new, edit.old), (edit.old, edit.new)):
            twins = [other.file(one.key(file.path)) for file in needed if file.tree is one.tree]
            needed.update(Source(other.tree, path) for path in twins if path)
    new_trees = {side.tree for side in _ledger(desired).sides}
    unread = _ledger(desired).unread_since(_ledger(base)) if base else Unread()
    for name, versions in unread.files.items():
        text = _STAND_IN_FOR_OBJECTS if name in unread.forgotten else _STAND_IN
        for file in () if name in unmentioned else versions:
            stand_ins[file] = text.format(side="new" if file.tree in new_trees else "old").encode()
    return stand_ins | {file: file.tree.peek(file.path) for file in needed}


def needed_files(built: Submission) -> Iterator[Source]:
    """Yield what the builds read, and what the builds that did not run may read."""
    ledger = _ledger(built)
    for side in ledger.sides:
        paths = {*side.tree.files_read, *ledger.followed[side]}
        for part in ledger.parts:
            if part.side is side and (part.renderer or part.error or part.built.resources):
                paths |= part.reach.files
        for reader in ledger.readers:
            paths.update(reader.files() if reader.side is side else ())
        yield from (Source(side.tree, path) for path in paths if side.tree.is_file(path))


def _pack_files(built: Submission, contents: dict[Source, bytes], with_links: bool) -> Pack:
    ledger = _ledger(built)
    # Archives and standard input have no place of their own among the other paths.
    folders: dict[Tree, str] = {
        side.tree: f"input-{number}"
        if len(ledger.sides) > 1 and type(side.tree) is MemoryTree
        else ""
        for number, side in enumerate(ledger.sides, 1)
    }

    def place(tree: Tree, path: str) -> str:
        return posixpath.abspath(posixpath.join(folders[tree], tree.display(path)))

    own = {file: data for file, data in contents.items() if file.tree in folders}
    targets = [Source(side.tree, path) for side in ledger.sides for path in side.targets]
    links: dict[str, str] = {}
    if with_links:
        # The gate compares no files, and must still meet the links that a comparison meets.
        for side in ledger.sides:
            for path in side.files:
                side.path(side.key(path))
        own = {_resolved(file): data for file, data in own.items()}
        targets = list(map(_resolved, targets))
        links = {
            place(tree, link): place(tree, target)
            for tree in folders
            for link, target in set(links_followed(tree))
            if not any(is_within(side.source.path, link) for side in ledger.sides)
            if any(file.tree is tree and is_within(file.path, target) for file in own)
        }
    files = {place(file.tree, file.path): data for file, data in own.items()}
    roots = [place(target.tree, target.path) for target in targets]
    roots = [root for root in roots if any(is_within(name, root) for name in files)]
    # Names stay as the command line shows them, unless some lie outside the current folder.
    places, here = [*map(posixpath.dirname, (*files, *links)), *roots], os.getcwd()  # noqa: PTH109
    inside = all(is_within(one, here) for one in places)
    ancestor = here if inside else posixpath.commonpath(places)
    files = {posixpath.relpath(name, ancestor): data for name, data in files.items()}
    if links:
        listed = {
            posixpath.relpath(link, ancestor): posixpath.relpath(target, posixpath.dirname(link))
            for link, target in links.items()
        }
        files[LINKS_FILE] = orjson.dumps(listed, option=orjson.OPT_SORT_KEYS)
    return Pack(pack_files(files), [posixpath.relpath(root, ancestor) for root in roots] or ["."])


def _resolved(file: Source) -> Source:
    return Source(file.tree, file.tree.resolve("/", file.path[1:]) or file.path)


def _builds_alike(
    packs: dict[str, Pack], built: dict[str, Submission], options: BuildOptions
) -> bool:
    roots = {side: tuple(one.roots) for side, one in packs.items()}
    options = replace(
        options,
        roots=roots["desired"],
        base_roots=roots.get("base", ()),
        current_roots=roots.get("current", ()),
    )
    try:
        sides = {
            s: open_upload([("pack.tar.gz", p.archive)], options.limits) for s, p in packs.items()
        }
        again = Builder(options.limits).build_all(sides, options)
    except LimitError:
        raise
    except InputError:
        return False
    return all(_contents(again[side]) == _contents(one) for side, one in built.items())


def _contents(built: Submission) -> list[bytes]:
    bodies = [*(r.body for r in built.resources), *(plan.content for plan in built.terraform)]
    return sorted(map(canonical, bodies))


def _pack_objects(built: Submission) -> Pack:
    files = {f"terraform-{n}.json": orjson.dumps(p.content) for n, p in enumerate(built.terraform)}
    items: Sequence[object] = [resource.body for resource in built.resources]
    listing = {"apiVersion": "v1", "kind": "List", "items": items}
    files["built.json"] = orjson.dumps(listing, option=orjson.OPT_INDENT_2)
    return Pack(pack_files(files), list(files))
