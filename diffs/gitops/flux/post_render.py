"""Run a HelmRelease's post-renderers, which patch the rendered objects with Kustomize."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Final

import orjson

from diffs.gitops.flux.kustomization import patch_settings
from diffs.load.excerpt import Excerpt
from diffs.load.renderer import BuildRequest, Builds
from diffs.load.trees import MemoryTree, Source
from diffs.model.paths import Path
from diffs.model.provenance import Cause
from diffs.model.resource import Resource

_FOLDER: Final = "(rendered chart)"


def post_render(resources: list[Resource], renderer: Excerpt, builds: Builds) -> list[Resource]:
    """Patch the objects. Each keeps its template's causes, and what is secret in it."""
    # A hook may have the name of an ordinary object, and Kustomize takes only one of them.
    unique = set({one.address: one for one in reversed(resources)}.values())
    files = {f"{_FOLDER}/{n}.json": one for n, one in enumerate(resources) if one in unique}
    tree = MemoryTree({name: orjson.dumps(one.body) for name, one in files.items()})
    settings = patch_settings(renderer) | {
        "images": renderer["images"].value,
        "resources": [*files],
    }
    built = builds.build(BuildRequest(Source(tree, "/"), "kustomize", settings, renderer.causes))
    patched = {}
    for result in built.resources:
        rendered = files[str(result.origin.file)]
        explainer = partial(_explain, rendered, result)
        patched[rendered] = replace(rendered, body=result.body, explainer=explainer)
    return [patched.get(one, one) for one in resources if one in patched or one not in unique]


def _explain(rendered: Resource, patched: Resource, path: Path) -> Sequence[Cause]:
    causes = (
        rendered.explain(path) if str(cause.file).startswith(_FOLDER) else [cause]
        for cause in patched.explain(path)
    )
    return tuple(dict.fromkeys(cause for group in causes for cause in group))
