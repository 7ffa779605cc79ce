"""Say what the Flux Operator's objects leave unknown."""

import re
from collections.abc import Iterator
from typing import Final, NoReturn

from diffs.gitops.flux.kinds import INSTANCE, INSTANCE_KIND, RESOURCE_SET, SYNC_FILE
from diffs.gitops.flux.links import FluxLink
from diffs.gitops.flux.reading import Reading
from diffs.gitops.flux.trees import inside
from diffs.load.follower import Link
from diffs.load.git.urls import plain_url
from diffs.load.renderer import Built
from diffs.load.text import peek_text
from diffs.load.trees import MANIFEST_SUFFIXES, Source, is_within
from diffs.model.applier import Applier
from diffs.model.errors import UnavailableError
from diffs.model.resource import Address, Resource
from diffs.model.values import as_list, as_map, dig

_SYNC: Final = f"/{SYNC_FILE}"
_COMPONENTS: Final = "/flux-system/gotk-components.yaml"
_INSTANCE_CHART: Final = re.compile(r"""(chart["']?: *["']?|charts/)flux-instance\b""")
_PROVIDER: Final = RESOURCE_SET[0], "ResourceSetInputProvider"
_TEMPLATED: Final = ("inputs", "inputsFrom", "inputStrategy", "commonMetadata")
_TEMPLATES: Final = ("resources", "resourcesTemplate", "steps")
_PATH: Final = re.compile(r"""(?m)^\s*(?:path|chart):[ \t]*["']?([^"'\n#]+)""")
_ACTION: Final = re.compile(r"<<.*?>>")


def resource_set_link(reading: Reading) -> FluxLink:
    """Make a link that is unknown whenever the ResourceSet's templates or inputs are edited."""
    spec, repository = reading.spec, reading.repository
    references = as_list(spec["inputsFrom"].value)
    for provider in repository.find_all(*_PROVIDER) if references else ():
        is_meant = any(dig(one, "name") in (None, provider.name) for one in references)
        if is_meant and repository.namespace_of(provider) == reading.namespace:
            reading.needs[provider] = None
    inputs = {
        "spec": [spec[name].value for name in (*_TEMPLATED, *_TEMPLATES)],
        "providers": [one.body.get("spec") for one in reading.needs],
    }
    return FluxLink(_refuse, Applier("flux"), inputs=inputs)


def instance_link(reading: Reading) -> FluxLink:
    """Make a link without objects, whose inputs say where the cluster is synced from."""
    sync = as_map(reading.spec["sync"].value)
    url, ref, path = (str(sync.get(key) or "") for key in ("url", "ref", "path"))
    place = [plain_url(url), ref.removeprefix("refs/heads/"), path.strip("./")] if url else None
    adopted = (_COMPONENTS, _SYNC) if url else (_COMPONENTS,)
    return FluxLink(Built, Applier("flux"), inputs={"sync": place}, deletes=False, adopted=adopted)


def is_bootstrapped(pointer: Resource) -> bool:
    return f"/{pointer.origin.file}".endswith(_SYNC)


def handover_link(reading: Reading) -> Link | None:
    """Stand in for the first Kustomization, if the edit leaves it to a FluxInstance.

    The operator marks what it manages so that Flux never prunes it.
    """
    repository, path = reading.repository, str(reading.spec["path"].value or "")
    other = repository.other_top
    if not (other and is_bootstrapped(reading.pointer)):
        return None
    if other.tree.is_file(inside(other.path, path + _SYNC)):
        return None
    instance = repository.find(Address(*INSTANCE, reading.namespace, "flux"), search=False)
    synced = dig(instance.body, "spec", "sync", "path") if instance else None
    if synced is not None and inside("/", str(synced)) == inside("/", path):
        return Link(None, Applier("flux"), adopted=(_COMPONENTS, _SYNC))
    if instance or not _may_have_instance(other, path):
        return None
    return FluxLink(_doubt_handover, Applier("flux"), inputs={}, adopted=(_COMPONENTS, _SYNC))


def _may_have_instance(top: Source, path: str) -> bool:
    """Look for a FluxInstance in the cluster's folder, and for the chart of one anywhere."""
    tree, folder = top.tree, inside(top.path, path)
    files = filter(tree.is_file, tree.walk(top.path)) if tree.is_folder(folder) else ()
    texts = ((f, peek_text(tree.peek(f))) for f in files if f.endswith(MANIFEST_SUFFIXES))
    return any(
        _INSTANCE_CHART.search(text) or (is_within(file, folder) and INSTANCE_KIND.search(text))
        for file, text in texts
    )


def _doubt_handover() -> NoReturn:
    raise UnavailableError("only the cluster shows whether the FluxInstance is already running")


def template_paths(reading: Reading) -> Iterator[str]:
    """Yield the paths that a ResourceSet's Kustomizations and releases name. `*` is an input."""
    spec = as_map(reading.spec.value)
    for group in (spec, *map(as_map, as_list(spec.get("steps")))):
        paths = _PATH.findall(str(group.get("resourcesTemplate") or ""))
        for one in as_list(group.get("resources")):
            paths += (dig(one, "spec", "path"), dig(one, "spec", "chart", "spec", "chart"))
        yield from (_ACTION.sub("*", str(path)).strip() for path in paths if path)


def _refuse() -> NoReturn:
    raise UnavailableError("topoplan does not render the templates of a ResourceSet")
