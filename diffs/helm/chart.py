"""Find the files of a chart and its subcharts. Helm only ever sees a copy of these."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final, NamedTuple
from weakref import WeakKeyDictionary

from diffs.helm.ignore import IgnoreRules
from diffs.load.archives.unpacker import Unpacker
from diffs.load.documents import parse_documents
from diffs.load.git.tree import GitTree, run_git
from diffs.load.helm.names import CHART_FILE
from diffs.load.helm.settings import chart_folder
from diffs.load.text import decode, peek_text
from diffs.load.trees import DiskTree, MemoryTree, Source, Tree, is_git_ignored, is_prose, is_within
from diffs.model.errors import InputError, LimitError
from diffs.model.limits import Limits
from diffs.model.values import Object, as_list, as_map

_DEEPEST: Final = 20
_LOCAL: Final = "file://"


class Dependency(NamedTuple):
    name: str
    # The version in the lock file, or else the range in Chart.yaml.
    version: str
    repository: str


@dataclass
class Chart:
    # What to call the chart's folder.
    shown: str
    # By their paths in the chart, without `charts/`.
    files: dict[str, Source]
    metadata: Object = field(default_factory=dict)
    subcharts: list["Chart"] = field(default_factory=list)
    # The dependencies that must be downloaded first.
    missing: list[Dependency] = field(default_factory=list)

    @property
    def name(self) -> str:
        return str(self.metadata.get("name", ""))

    def display(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self.shown, name))

    def peek(self, name: str) -> bytes:
        file = self.files.get(name)
        return file.tree.peek(file.path) if file else b""

    def family(self) -> Iterator["Chart"]:
        yield self
        for subchart in self.subcharts:
            yield from subchart.family()

    def by_key(self) -> dict[str, "Chart"]:
        """Give the subcharts under the keys that their values have: their aliases, or names."""
        declared = list(map(as_map, as_list(self.metadata.get("dependencies"))))
        return {
            str(alias or subchart.name): subchart
            for subchart in self.subcharts
            for alias in [d.get("alias") for d in declared if d.get("name") == subchart.name]
            or [""]
        }

    def locate(self, printed: str) -> tuple["Chart", str]:
        """Find a file that helm calls `web/charts/cache/templates/service.yaml`."""
        chart, steps = self, printed.split("/")[1:]
        while steps[2:] and steps[0] == "charts" and steps[1] in chart.by_key():
            chart, steps = chart.by_key()[steps[1]], steps[2:]
        return chart, "/".join(steps)


class Found(NamedTuple):
    result: Chart | InputError
    # The paths in the chart's own tree that decide the result, whether or not they exist.
    reach: frozenset[str]
    # Those among them that only guide the search, such as .helmignore, or that are archives.
    consulted: frozenset[str]


# Many releases share one chart.
_FOUND: Final[WeakKeyDictionary[Tree, dict[str, Found]]] = WeakKeyDictionary()


def find_chart(source: Source, limits: Limits) -> Found:
    known = _FOUND.setdefault(source.tree, {})
    if source.path not in known:
        known[source.path] = _Finder(source.tree, limits).find(source.path)
    return known[source.path]


class _Finder:
    def __init__(self, tree: Tree, limits: Limits) -> None:
        self._tree, self._limits = tree, limits
        self._reach: set[str] = set()
        self._consulted: set[str] = set()
        self._unpacker = Unpacker(limits)
        self._entries = 0

    def find(self, path: str) -> Found:
        result: Chart | InputError
        try:
            if self._tree.is_file(path):
                result = self._archive(Source(self._tree, path), self._tree.display(path), 0)
            else:
                self._reach.add(posixpath.join(path, CHART_FILE))
                result = self._folder(chart_folder(Source(self._tree, path)).path, 0)
        except InputError as error:
            result = error
        return Found(result, frozenset(self._reach | self._consulted), frozenset(self._consulted))

    def _folder(self, folder: str, depth: int) -> Chart:
        tree, text = self._tree, ""
        self._consulted.add(ignore_file := posixpath.join(folder, ".helmignore"))
        if tree.is_file(ignore_file) and (target := self._follow(folder, ".helmignore", folder)):
            text = peek_text(tree.peek(target))
        rules = IgnoreRules(text, tree.display(ignore_file))
        files = dict(self._walk([folder], "", rules))
        self._reach.update(file.path for file in files.values())
        chart = self._chart(tree.display(folder), files, depth)
        self._drop_leftovers(chart, folder)
        for dependency in _absent_dependencies(chart, self._limits):
            self._add_dependency(chart, folder, dependency, depth)
        return chart

    def _drop_leftovers(self, chart: Chart, folder: str) -> None:
        """Of the subcharts that Git ignores, keep those that stand in for a download.

        A fresh checkout would not have the others, and an old copy of a local one hides its edit.
        """
        tree, place = self._tree, posixpath.join(folder, "charts")
        if not (isinstance(tree, DiskTree) and tree.ignored and chart.subcharts):
            return
        paths = (posixpath.join(place, name) for name in tree.children(place))
        ignored = {tree.display(path) for path in paths if is_git_ignored(tree, path, folder)}
        declared = map(as_map, as_list(chart.metadata.get("dependencies")))
        remote = [
            d.get("name") for d in declared if not str(d.get("repository")).startswith(_LOCAL)
        ]
        chart.subcharts = [c for c in chart.subcharts if c.shown not in ignored or c.name in remote]

    def _walk(
        self, way: list[str], prefix: str, rules: IgnoreRules
    ) -> Iterator[tuple[str, Source]]:
        """`way` holds the chart's folder, and each folder down to the one that is listed."""
        tree = self._tree
        for name in tree.children(way[-1]):
            self._count(way[0])
            is_folder = tree.is_folder(tree.resolve(way[-1], name) or "")
            # In an archive, helm takes a backslash for a slash, which could smuggle in a subchart.
            if "\\" in name or rules.ignores(prefix + name, is_folder):
                continue
            path = self._follow(way[-1], name, way[0])
            if path and is_folder and path not in way:
                yield from self._walk([*way, path], f"{prefix}{name}/", rules)
            elif path and tree.is_file(path):
                yield prefix + name, Source(tree, path)

    def _follow(self, folder: str, name: str, chart: str) -> str | None:
        """Follow a link only to what is part of the input. Helm would follow it anywhere."""
        tree, written = self._tree, posixpath.join(folder, name)
        path = tree.resolve(folder, name)
        if path and (path == written or is_within(path, chart) or _is_input(tree, chart, path)):
            return path
        if is_prose(name) or name.startswith("LICENSE"):
            return None
        self._reach.add(written)
        cause = "this link leads out of the chart and its repository; replace it with a copy"
        raise InputError(cause, tree.display(written))

    def _count(self, chart: str) -> None:
        self._entries += 1
        if self._entries > (most := self._limits.max_files):
            cause = f"the chart has more than {most:,} files (TOPOPLAN_MAX_FILES)"
            raise LimitError(cause, self._tree.display(chart))

    def _archive(self, file: Source, shown: str, depth: int) -> Chart:
        if file.tree is self._tree:
            self._consulted.add(file.path)
        # One unpacker counts all of a chart's archives against the limits.
        prefix = f"{len(self._unpacker.files)}/"
        self._unpacker.unpack(file.tree.peek(file.path), shown, prefix)
        tree = MemoryTree({n: d for n, d in self._unpacker.files.items() if n.startswith(prefix)})
        files = {path.split("/", 3)[-1]: Source(tree, path) for path in tree.files}
        return self._chart(shown, files, depth)

    def _chart(self, shown: str, files: dict[str, Source], depth: int) -> Chart:
        if depth > _DEEPEST:
            raise LimitError(f"charts depend on each other more than {_DEEPEST} levels deep", shown)
        if CHART_FILE not in files:
            raise InputError(f"this is no chart: it has no {CHART_FILE}", shown)
        chart = Chart(shown, {n: file for n, file in files.items() if not n.startswith("charts/")})
        for name in (CHART_FILE, "requirements.yaml"):
            chart.metadata |= _read_map(chart, name, self._limits)
        below: dict[str, dict[str, Source]] = defaultdict(dict)
        for name in sorted(files.keys() - chart.files.keys()):
            entry, _, rest = name.removeprefix("charts/").partition("/")
            if not entry.startswith(("_", ".")) and (rest or entry.endswith(".tgz")):
                below[chart.display(f"charts/{entry}")][rest] = files[name]
        for place, own in below.items():
            is_archive = "" in own
            chart.subcharts.append(
                self._archive(own[""], place, depth + 1)
                if is_archive
                else self._chart(place, own, depth + 1)
            )
        return chart

    def _add_dependency(self, chart: Chart, folder: str, wanted: Dependency, depth: int) -> None:
        """Do what `helm dependency build` would, as far as that takes no download."""
        tree, found = self._tree, None
        if wanted.repository.startswith(_LOCAL):
            if path := tree.resolve(folder, wanted.repository.removeprefix(_LOCAL)):
                self._reach.add(marker := posixpath.join(path, CHART_FILE))
                found = self._folder(path, depth + 1) if tree.is_file(marker) else None
        elif isinstance(tree, GitTree):
            found = self._borrowed(tree, posixpath.join(folder, "charts"), wanted, depth + 1)
        chart.subcharts = [other for other in chart.subcharts if other.name != wanted.name]
        if found:
            chart.subcharts.append(found)
        else:
            chart.missing.append(wanted)

    def _borrowed(self, tree: GitTree, folder: str, wanted: Dependency, depth: int) -> Chart | None:
        """Take a dependency from the checkout, since downloaded ones are seldom committed."""
        for place, paths in tree.borrow(folder, wanted.name).items():
            if paths == [place] and place.endswith(".tgz"):
                found = self._archive(Source(tree, place), tree.display(place), depth)
            elif posixpath.join(place, CHART_FILE) in paths:
                self._reach.update(paths)
                files = {path[len(place) + 1 :]: Source(tree, path) for path in paths}
                found = self._chart(tree.display(place), files, depth)
            else:
                continue
            version = str(found.metadata.get("version"))
            if found.name == wanted.name and _satisfies(wanted.version, version):
                return found
        return None


def _is_input(tree: Tree, chart: str, path: str) -> bool:
    """Say whether a link's target is in an upload, in another chart, or committed beside it."""
    if not isinstance(tree, DiskTree):
        return True
    others = (f for f in (Path(path), *Path(path).parents) if not Path(chart).is_relative_to(f))
    if any((folder / CHART_FILE).is_file() for folder in others):
        return True
    top = next((folder for folder in Path(chart).parents if (folder / ".git").exists()), None)
    listing = ("--literal-pathspecs", "ls-files", "--", path)
    is_inside = top is not None and not Path(chart).is_relative_to(path)
    return bool(top and is_inside and run_git(top, *listing, check=False))


def _read_map(chart: Chart, name: str, limits: Limits) -> Object:
    file = chart.display(name)
    documents = parse_documents(decode(chart.peek(name), file), file, limits)
    return as_map(documents[0].value) if documents else {}


def _absent_dependencies(chart: Chart, limits: Limits) -> Iterator[Dependency]:
    """Yield what `charts/` lacks. Helm would render an outdated copy, which hides the edit."""
    locks = (_read_map(chart, name, limits) for name in ("Chart.lock", "requirements.lock"))
    locked = [as_map(entry) for lock in locks for entry in as_list(lock.get("dependencies"))]
    for entry in map(as_map, as_list(chart.metadata.get("dependencies"))):
        name, wanted, url = (str(entry.get(key) or "") for key in ("name", "version", "repository"))
        pins = (str(pin.get("version")) for pin in locked if pin.get("name") == name)
        version = next((pin for pin in pins if _satisfies(wanted, pin)), wanted)
        present = [str(c.metadata.get("version")) for c in chart.subcharts if c.name == name]
        if not any(not url or _satisfies(version, other) for other in present):
            yield Dependency(name, version, url)


def _satisfies(constraint: str, version: str) -> bool:
    if constraint in (version, ""):
        return True
    from diffs.gotemplate import TemplateError, semver  # Slow to import.

    with suppress(TemplateError):
        return semver.satisfies(constraint, version)
    return False
