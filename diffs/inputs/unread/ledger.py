"""Account for every file that differs from the base: it reached an object, or the plan names it."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Final, NamedTuple

from diffs.inputs.charts.values_files import is_named_like_values, possible_use
from diffs.inputs.registry import MARKER_FILES
from diffs.inputs.roots.layout import folders_above
from diffs.inputs.roots.parts import Part
from diffs.inputs.roots.pointers import PointerSearch
from diffs.inputs.sides.files import configures_a_tool, may_hold_objects
from diffs.inputs.sides.side import Edit, Side, pair_sides, relative
from diffs.inputs.submission import Ledger, Unread
from diffs.load.text import GIT_CRYPT
from diffs.load.trees import MANIFEST_SUFFIXES, Source, is_within
from diffs.model.diagnostic import Diagnostic, Severity
from diffs.model.errors import InputError
from diffs.model.wording import count, some_of

if TYPE_CHECKING:
    from diffs.inputs.unread.other_tools import OtherTools

_MOST_NAMED: Final = 8
_MOST_WARNINGS: Final = 20


class _Remark(NamedTuple):
    """What to say of an unread file. The files that have an equal remark are named together."""

    severity: Severity
    code: str
    # Follows the names of the files.
    ending: str = ""
    address: str | None = None


def _unknown(why: str, address: str | None = None) -> _Remark:
    return _Remark("error", "unknown-unread", f"is unknown: it {why}", address)


def _not_planned(why: str) -> _Remark:
    return _Remark("warning", "unread-source", f"is not in this plan: {why}")


_HARMLESS: Final = _Remark("note", "unread")
_FORGOTTEN: Final = _Remark("warning", "unread-manifest")
_SUBMODULE: Final = _not_planned(
    "it is a submodule that cannot be compared with the base. No root uses it. If it holds "
    "manifests, check it out and plan again"
)
_STRAY_VALUES: Final = _not_planned(
    "it looks like Helm values, but no chart that reads it was found. Plan that chart with "
    "-f CHART --values FILE"
)


class PossibleReader(NamedTuple):
    """Something that was not followed or run, and the files that it may read."""

    side: Side
    files: Callable[[], Iterable[str]]
    # Completes "… may be read by".
    description: str
    address: str | None = None
    # It reads the files at another revision, so the edit does not reach it.
    is_pinned: bool = False


@dataclass
class FileLedger:
    """What the builds of one side did with its files."""

    sides: list[Side]
    # Set when both sides were built together.
    edits: list[Edit] | None = None
    # Every part of a scope, and those among them whose objects are in the plan.
    parts: list[Part] = field(default_factory=list)
    planned: list[Part] = field(default_factory=list)
    # The files that links may read, by side, and those of the links that are in the plan.
    followed: dict[Side, set[str]] = field(default_factory=lambda: defaultdict(set))
    planned_links: set[str] = field(default_factory=set)
    # The files of builds that failed. Another diagnostic speaks of those builds.
    failed: set[str] = field(default_factory=set)
    readers: list[PossibleReader] = field(default_factory=list)

    @cached_property
    def reach(self) -> dict[Side, set[str]]:
        """List, by side, the files that some build may read, whether or not the build ran."""
        found = {side: set(self.followed[side]) for side in self.sides}
        for part in self.parts:
            found[part.side] |= part.reach.files
        return found

    @cached_property
    def used(self) -> set[str]:
        """List the files that went into the plan's objects, or are a Terraform plan."""
        read = {path for side in self.sides for path in side.tree.files_read}
        planned = self.planned_links.union(*(part.reach.files for part in self.planned))
        return read - (self.failed.union(*self.followed.values()) - planned)

    def unread_since(self, base: Ledger) -> Unread:
        assert isinstance(base, FileLedger)
        found = Unread()
        remarks: dict[_Remark, list[str]] = defaultdict(list)
        for edit in pair_sides(self.sides, base.sides) if self.edits is None else self.edits:
            account = _Account(edit, self, base)
            for key in account.unused_keys():
                name = account.name(key)
                if not edit.is_changed(key) or edit.is_ignored(key):
                    found.unchanged.add(name)
                elif name not in found.files:
                    found.files[name] = account.locate(key)
                    if remark := account.judge(key):
                        remarks[remark].append(name)
        found.forgotten.update(remarks.get(_FORGOTTEN, ()))
        for remark, names in remarks.items():
            found.diagnostics += _diagnostics(remark, names)
        return found


class _Account:
    """Judges the files of one pair of sides."""

    def __init__(self, edit: Edit, new: FileLedger, old: FileLedger) -> None:
        self._edit = edit
        self._pairs = ((edit.new, new), (edit.old, old))

    def unused_keys(self) -> list[str]:
        keys: set[str] = set()
        for side, ledger in self._pairs:
            keys.update(map(side.key, self._files_to_account_for(side, ledger)))
        opaque = self._edit.incomparable
        named = self._edit.old.key(self._edit.old.source.path)
        keys |= {k for k in opaque if self._is_needed(k) or not relative(k, named).startswith("..")}
        return sorted(key for key in keys if key in opaque or not self._is_used(key))

    def name(self, key: str) -> str:
        side = self._edit.new if self._edit.new.file(key) else self._edit.old
        return side.tree.display(side.written_path(key))

    def locate(self, key: str) -> list[Source]:
        """Give the file on each side that has it."""
        return [Source(side.tree, path) for side, _ in self._pairs if (path := side.file(key))]

    def judge(self, key: str) -> _Remark | None:
        """Decide what to say about an unread file, if anything."""
        if any(side.path(key) in ledger.failed for side, ledger in self._pairs):
            return None
        if (reason := self._edit.incomparable.get(key)) and self._is_needed(key):
            return _unknown(f"cannot be compared with the base: {reason}")
        readers = (reader for reader, keys in self._readers if key in keys)
        if reader := min(readers, key=lambda reader: reader.is_pinned, default=None):
            if reader.is_pinned:
                ending = f"deploys nothing yet: it is read by {reader.description}"
                return _Remark("note", "pinned-revision", ending, reader.address)
            return _unknown(f"may be read by {reader.description}", reader.address)
        side, ledger = self._pairs[0 if self._edit.new.file(key) else 1]
        path = side.file(key)
        if key in self._edit.submodules and not side.builds.options.roots:
            return _SUBMODULE
        if path is None or self._is_another_roots(side, ledger, path):
            return _HARMLESS
        if use := possible_use(side, path, ledger.parts):
            return _unknown(use)
        if any(map(_is_locked, self.locate(key))):
            return _unknown("is encrypted by git-crypt. Run `git-crypt unlock` first")
        if any(_holds_objects(side, file) for file in self.locate(key)):
            return _FORGOTTEN
        if program := self._other_tools[side].reader_of(path):
            from diffs.inputs.unread.other_tools import not_run

            return _not_planned(not_run(program))
        # With a chart among the roots, `possible_use` has decided on such files.
        has_chart = any(part.is_chart for part in ledger.parts)
        is_values = not has_chart and is_named_like_values(side, key)
        return _STRAY_VALUES if is_values else _HARMLESS

    @cached_property
    def _other_tools(self) -> dict[Side, "OtherTools"]:
        # Many plans read every changed file.
        from diffs.inputs.unread.other_tools import OtherTools

        return {side: OtherTools(side) for side, _ in self._pairs}

    @cached_property
    def _readers(self) -> list[tuple[PossibleReader, set[str]]]:
        return [
            (reader, set(map(side.key, reader.files())))
            for side, ledger in self._pairs
            for reader in ledger.readers
            if reader.side is side
        ]

    def _files_to_account_for(self, side: Side, ledger: FileLedger) -> Iterator[str]:
        """Yield the named folder's files, and those around it that a build could have read."""
        yield from side.files
        outside = {p for p in ledger.reach[side] if not is_within(p, side.source.path)}
        for path in filter(side.tree.is_file, outside):
            yield path
            if posixpath.basename(path) in MARKER_FILES:
                folder = posixpath.dirname(path)
                yield from (p for p in side.tree.walk(folder) if posixpath.dirname(p) == folder)
        for reader in ledger.readers:
            if reader.side is side:
                yield from filter(side.tree.is_file, reader.files())

    def _is_used(self, key: str) -> bool:
        return any(
            posixpath.join(side.anchor, key) in ledger.used
            or side.path(key) in ledger.used
            or _is_given_as_values(side, key)
            for side, ledger in self._pairs
        )

    def _is_needed(self, key: str) -> bool:
        """Say whether a path that cannot be compared may hold something that is deployed."""
        for side, ledger in self._pairs:
            path = side.written_path(key)
            if any(is_within(file, path) for file in ledger.reach[side]):
                return True
            # A build that lists a folder names no file of a submodule that is empty here.
            listed = _listed_folders(side, ledger) if key in self._edit.submodules else ()
            if any(is_within(path, folder) for folder in listed):
                return True
        return False

    def _is_another_roots(self, side: Side, ledger: FileLedger, path: str) -> bool:
        """Say whether a file belongs to a root that the user did not ask for."""
        if any(is_within(path, target) for target in side.targets):
            return False
        for folder in folders_above(path):
            markers = {posixpath.join(folder, name) for name in MARKER_FILES}
            if any(map(side.tree.is_file, markers)):
                return markers.isdisjoint(ledger.reach[side])
        return path in self._followed_elsewhere(side)

    def _followed_elsewhere(self, side: Side) -> set[str]:
        if side not in self._elsewhere:
            search = PointerSearch(side)
            guesses = search.guesses(side.files)
            found = {*search.may_read(search.top(guesses)), *(guess.file for guess in guesses)}
            self._elsewhere[side] = found
        return self._elsewhere[side]

    @cached_property
    def _elsewhere(self) -> dict[Side, set[str]]:
        return {}


def _listed_folders(side: Side, ledger: FileLedger) -> set[str]:
    """List the folders whose every manifest is deployed. A repository's top seldom is one."""
    folders = {*side.targets, *map(posixpath.dirname, ledger.followed[side])}
    plain = (part for part in ledger.planned if not part.renderer and part.built.resources)
    own = {posixpath.dirname(part.path) for part in plain if not part.is_named}
    return own | {folder for folder in folders if not side.is_top(folder)}


def _is_given_as_values(side: Side, key: str) -> bool:
    """Go by content, since values files are opened, and uploaded, apart from the named folder."""
    given = side.builds.options.charts.of_side(side.builds.side)
    path = side.file(key) if given.files and key.endswith(MANIFEST_SUFFIXES) else None
    return path is not None and side.tree.fingerprint(path).hex() in given.fingerprints


def _is_locked(file: Source) -> bool:
    try:
        is_yaml = file.path.endswith((".yaml", ".yml"))
        return is_yaml and file.tree.peek(file.path).startswith(GIT_CRYPT)
    except InputError:
        return False


def _holds_objects(side: Side, file: Source) -> bool:
    try:
        if posixpath.basename(file.path) in MARKER_FILES:
            return True
        return may_hold_objects(file.tree, file.path) and not configures_a_tool(file, side.builds)
    except InputError:
        return False


def _diagnostics(remark: _Remark, names: list[str]) -> Iterator[Diagnostic]:
    (severity, code, ending, address), listed = remark, some_of(names, _MOST_NAMED)
    if remark == _HARMLESS:
        message = f"{count(len(names), 'changed file')} reached no object: {listed}."
        yield Diagnostic(severity, code, message)
    elif remark == _FORGOTTEN:
        advice = "If they should be applied, list the file under `resources:` or name its root."
        for name in names[:_MOST_WARNINGS]:
            message = f"{name} changed, but no root includes its objects. {advice}"
            yield Diagnostic(severity, code, message, None, name)
        if more := names[_MOST_WARNINGS:]:
            message = f"No root includes the objects of {count(len(more), 'more changed file')}."
            yield Diagnostic(severity, code, message, None, more[0])
    else:
        subject = "The effect of the edit" if severity == "error" else "The edit"
        yield Diagnostic(severity, code, f"{subject} to {listed} {ending}.", address, names[0])
