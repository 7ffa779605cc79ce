"""Find the source files of a Composition's functions, so that an edit reaches its composites."""

import posixpath
from collections.abc import Iterable, Iterator
from functools import partial

from diffs.gitops.crossplane.kcl_modules import KclLoader, Module, own_files
from diffs.gitops.crossplane.kcl_references import locate
from diffs.load.follower import Followed, Link, Repository, Verdict
from diffs.load.function_code import CodeByStep, FunctionCode, code_key, is_kcl_location
from diffs.load.renderer import Built, Reach
from diffs.load.trees import Source, Tree, is_prose, is_within
from diffs.model.applier import Applier
from diffs.model.errors import InputError
from diffs.model.resource import Resource
from diffs.model.values import Json, Object, as_list, dig


class FunctionSources:
    def paths(self, body: Object) -> Iterator[str]:
        for step in as_list(dig(body, "spec", "pipeline")):
            # A project names an embedded function after the project and the function's folder.
            name = str(dig(step, "functionRef", "name"))
            yield from (f"functions/{name[start:]}" for start in range(len(name)))

    def follow(self, pointer: Resource, repository: Repository) -> Iterator[Link]:
        steps = [
            _Step(s, pointer, repository) for s in as_list(dig(pointer.body, "spec", "pipeline"))
        ]
        if kcl := [step for step in steps if step.has_kcl_files]:
            reach = Reach(frozenset(file for step in kcl for file in step.kcl_files()))
            code = partial(_kcl_code, kcl, repository)
            yield Link(Built, Applier("kubectl"), reach, name="kcl", code=code)
        for index, step in enumerate(steps):
            if files := step.other_files():
                code = partial(_fingerprints, step, files, repository.top)
                yield Link(None, Applier("kubectl"), Reach(files), name=str(index), code=code)

    def compare(self, old: Followed | None, new: Followed | None) -> Verdict:
        return Verdict()


class _Step:
    def __init__(self, body: Json, composition: Resource, repository: Repository) -> None:
        self.body, self._repository, self._top = body, repository, repository.top
        self._name = str(dig(body, "functionRef", "name"))
        self._composition = composition
        self._is_kcl = dig(body, "input", "kind") in ("KCLInput", "KCLRun")
        source, dependencies = (dig(body, "input", "spec", k) for k in ("source", "dependencies"))
        self.source = source if isinstance(source, str) else ""
        self.dependencies = dependencies if isinstance(dependencies, str) else ""
        self.is_remote = is_kcl_location(self.source) and self.source[0] not in "./"
        # The module in this repository that the step runs.
        self.module = self._module()
        self.has_kcl_files = bool(
            self.module or (self._is_kcl and (self.is_remote or self.dependencies))
        )

    def kcl_files(self) -> Iterator[str]:
        return own_files(self.module or self._inline(), self.dependencies, self._top.path)

    def load(self) -> FunctionCode:
        try:
            if self.is_remote:
                module = Module.at(locate(self.source.strip(), self._repository))
            elif self.module is None and is_kcl_location(self.source):
                raise InputError(f"{self.source.strip()} is not in the repository")
            else:
                module = self.module or self._inline()
            return KclLoader(self._repository).load(module, self.source, self.dependencies)
        except InputError as error:
            # What it would have imported is not known, so an edit to any of its files counts.
            hashes = _hashes(self.kcl_files(), self._top.tree)
            return FunctionCode(own_files=hashes, failure=f"its KCL cannot be read: {error}")

    def other_files(self) -> frozenset[str]:
        """List the files that a function which topoplan does not run itself may be built from."""
        top, templates = self._top, dig(self.body, "input", "fileSystem", "dirPath")
        if self._is_kcl and self.is_remote:
            # The module may be published from this repository.
            return frozenset(p for p in top.tree.walk(top.path) if p.endswith((".k", "/kcl.mod")))
        path = templates if isinstance(templates, str) else self.source
        is_path = len(path.split()) == 1 and "://" not in path
        found = () if self.module else (self._embedded(), self._find(path) if is_path else None)
        files = (
            file
            for place in filter(None, found)
            for file in (top.tree.walk(place) if top.tree.is_folder(place) else [place])
        )
        return frozenset(file for file in files if not is_prose(file))

    def _inline(self) -> Module:
        return Module(self._top.tree, self._top.path, is_inline=True)

    def _module(self) -> Module | None:
        if self.source:
            is_local = self._is_kcl and self.source[0] in "./"
            path = self._find(self.source.strip()) if is_local else None
        else:
            path = self._embedded()
            names = self._top.tree.children(path) if path else ()
            path = path if "kcl.mod" in names or "main.k" in names else None
        return Module.at(Source(self._top.tree, path), self._top.path) if path else None

    def _embedded(self) -> str | None:
        """Find a project's folder for this function. The longest name that fits is the one."""
        tree = self._top.tree
        for above in self._folders_above():
            folder = posixpath.join(above, "functions")
            names = tree.children(folder) if tree.is_folder(folder) else ()
            for name in sorted(names, key=len, reverse=True):
                fits = self._name.endswith((name, name.lower().replace("_", "")))
                path = tree.resolve(folder, name) if fits else None
                if path and tree.is_folder(path) and is_within(path, self._top.path):
                    return path
        return None

    def _find(self, written: str) -> str | None:
        """A path is the function's own, so try it from each folder above the Composition."""
        tree = self._top.tree
        found = (tree.resolve(above, written.lstrip("/")) for above in self._folders_above())
        inside = (path for path in found if path and is_within(path, self._top.path))
        return next((path for path in inside if tree.is_folder(path) or tree.is_file(path)), None)

    def _folders_above(self) -> Iterator[str]:
        top, file = self._top, self._composition.origin.file
        inside = posixpath.relpath(file, top.tree.display(top.path)) if file else ""
        while (inside := posixpath.dirname(inside)) and not inside.startswith(".."):
            yield posixpath.join(top.path, inside)
        yield top.path


def _kcl_code(steps: list[_Step], repository: Repository) -> CodeByStep:
    return {
        code_key(step.body): repository.remember((code_key(step.body), step.module), step.load)
        for step in steps
    }


def _fingerprints(step: _Step, files: frozenset[str], top: Source) -> CodeByStep:
    if step.has_kcl_files:
        return {}
    return {code_key(step.body): FunctionCode(own_files=_hashes(files, top.tree))}


def _hashes(files: Iterable[str], tree: Tree) -> dict[str, bytes]:
    return {tree.display(file): tree.fingerprint(file) for file in files if tree.is_file(file)}
