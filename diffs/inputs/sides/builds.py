"""Run renderers for one side of a plan, within that side's limits."""

import posixpath
import threading
from contextvars import ContextVar
from typing import Final

from diffs.inputs.options import BuildOptions
from diffs.inputs.registry import RENDERERS
from diffs.load.capabilities import Capabilities
from diffs.load.documents import Parser
from diffs.load.references import Opened, Reference
from diffs.load.renderer import BuildRequest, Built, Reach, Renderer
from diffs.load.trees import Source
from diffs.model.errors import InputError, LimitError
from diffs.remote.content import RemoteTree
from diffs.remote.resolver import Resolver

_DEEPEST: Final = 20
# How many builds the current thread is inside.
_DEPTH: Final = ContextVar("depth", default=0)


class TooManyObjectsError(LimitError):
    """The plan as a whole is too large. Unlike other errors, it is not one root's."""


class SideBuilds:
    """The Builds of one side. The sides share a parser, so a document is parsed only once."""

    def __init__(
        self, side: str | None, options: BuildOptions, parser: Parser, resolver: Resolver
    ) -> None:
        # What errors call the side. None: the plan has no other.
        self.side = side
        self.options = options
        self.limits = options.limits
        self.parser = parser
        self.resolver = resolver
        # The remote sources that this side's builds asked for.
        self.asked: dict[Reference, RemoteTree | str] = {}
        self.stored = options.stored
        self.has_base = False
        # The side's plain files.
        self.manifests: list[Source] = []
        self._capabilities: Capabilities | None = None
        self._objects = 0
        self._lock = threading.Lock()

    def capabilities(self) -> Capabilities:
        from diffs.inputs.sides.capabilities import find_capabilities  # Only charts need it.

        with self._lock:
            if self._capabilities is None:
                self._capabilities = find_capabilities(self.options, self.manifests)
            return self._capabilities

    def build(self, request: BuildRequest) -> Built:
        name = request.source.tree.display(request.source.path)
        if (depth := _DEPTH.get()) >= _DEEPEST:
            raise LimitError(f"builds are nested more than {_DEEPEST} deep", name)
        _DEPTH.set(depth + 1)
        try:
            built = self._renderer(request).render(request, self)
        finally:
            _DEPTH.set(depth)
        if not depth:
            self.count(len(built.resources), name)
        return built

    def reach(self, request: BuildRequest) -> Reach:
        return self._renderer(request).reach(request, self)

    def renderer_of(self, source: Source) -> str | None:
        tree, folder = source.tree, source.path
        for name, renderer in RENDERERS.items():
            markers = (posixpath.join(folder, marker) for marker in renderer.marker_files)
            if any(map(tree.is_file, markers)) and renderer.accepts(tree, folder):
                return name
        return None

    def open(self, reference: Reference, checkout: Source | None = None) -> Opened:
        self.asked[reference] = self.resolver.find(reference, checkout)
        return self.resolver.open(reference, checkout)

    def count(self, objects: int, name: str) -> None:
        with self._lock:
            self.require_room(objects, name)
            self._objects += objects

    def require_room(self, objects: int, name: str) -> None:
        if self._objects + objects > (most := self.limits.max_objects):
            raise TooManyObjectsError(f"more than {most:,} objects (TOPOPLAN_MAX_OBJECTS)", name)

    def _renderer(self, request: BuildRequest) -> Renderer:
        if name := request.renderer or self.renderer_of(request.source):
            return RENDERERS[name]
        source = request.source
        raise InputError(
            "the folder is no kustomization or chart", source.tree.display(source.path)
        )
