"""Define what the Helm renderer takes. Kustomize, Flux and Argo CD ask for a chart through this.

    settings = HelmSettings("shop", "prod", [ValuesFile(file), SetValues("image.tag=1.5")])
    built = builds.build(settings.request(chart))

`chart` is a chart's folder, a folder that holds only such a folder, or a .tgz, in any tree. Any
text in the values may hold the "(known after apply)" marker. The build raises UnavailableError if
helm or a dependency is missing, and InputError if helm refuses the chart or its values.
"""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from diffs.load.documents import parse_documents
from diffs.load.helm.names import CHART_FILE, DEFAULT_RELEASE, HELM
from diffs.load.renderer import BuildRequest
from diffs.load.sources import open_upload
from diffs.load.text import decode
from diffs.load.trees import Source
from diffs.model.errors import InputError
from diffs.model.limits import DEFAULT_LIMITS, Limits
from diffs.model.provenance import Cause, Explainer
from diffs.model.values import Object, as_map


@dataclass(frozen=True)
class ValuesFile:
    """`--values`. The file counts as read, and is part of the build's reach."""

    file: Source
    # Every value is hidden, with all that a template makes of it. Otherwise their names decide.
    is_secret: bool = False


@dataclass(frozen=True)
class InlineValues:
    values: Object = field(repr=False)
    # Finds the line behind a path in `values`.
    explain: Explainer = lambda path: ()
    is_secret: bool = False


@dataclass(frozen=True)
class SetValues:
    """`--set a.b=1,c[0]=x`, or `--set-string` with `as_text`."""

    text: str = field(repr=False)
    as_text: bool = False
    cause: Cause = field(default_factory=Cause)
    is_secret: bool = False


@dataclass(frozen=True)
class SetFile:
    """`--set-file KEY=FILE`."""

    key: str
    file: Source
    is_secret: bool = False


Values: TypeAlias = ValuesFile | InlineValues | SetValues | SetFile


@dataclass(frozen=True)
class HelmSettings:
    release: str = DEFAULT_RELEASE
    namespace: str = "default"
    # Weakest first. They apply in this order, whatever their kinds.
    values: Sequence[Values] = ()
    # If given, these replace the chart's own values.yaml, as Flux's `valuesFiles` do.
    chart_values: Sequence[Values] | None = None
    # Replaces the version in Chart.yaml.
    version: str | None = None
    # None: an upgrade if the cluster or snapshot has the release's objects, or else if the plan has
    # a base. "template" is for tools that apply the output of `helm template`: `lookup` finds
    # nothing, the revision is 1, and helm's own list of API versions counts too.
    action: Literal["install", "upgrade", "template"] | None = None
    # Objects from `crds/` are never deleted. With "install", an upgrade leaves them as they are,
    # and with "keep" an install does too. With "omit" they are left out of the result.
    crds: Literal["install", "apply", "keep", "omit"] = "install"
    # Whether the result has the hooks, and the tests among them. The applier decides if they run.
    hooks: bool = True
    tests: bool = False
    validate: bool = True
    # None: the baseline's version, and its API versions, with each `group/version/Kind`.
    kube_version: str | None = None
    api_versions: Sequence[str] | None = None
    more_api_versions: Sequence[str] = ()

    def request(self, chart: Source) -> BuildRequest:
        return BuildRequest(chart, HELM, vars(self))


def chart_folder(chart: Source, limits: Limits = DEFAULT_LIMITS) -> Source:
    """Find the folder that has Chart.yaml. An archive is unpacked into a tree of its own."""
    name = chart.tree.display(chart.path)
    if chart.tree.is_file(chart.path):
        chart = open_upload([(posixpath.basename(name), chart.tree.read(chart.path))], limits)[0]
    tree = chart.tree
    inside = tree.children(chart.path) if tree.is_folder(chart.path) else []
    for folder in (".", *inside) if len(inside) == 1 else (".",):
        path = tree.resolve(chart.path, folder)
        if path and (file := tree.resolve(path, CHART_FILE)) and tree.is_file(file):
            return Source(tree, path)
    raise InputError(f"this is no chart: it has no {CHART_FILE}", name)


def chart_name_and_version(chart: Source, limits: Limits = DEFAULT_LIMITS) -> tuple[str, str]:
    """Read Chart.yaml alone, without helm."""
    folder = chart_folder(chart, limits)
    file = posixpath.join(folder.path, CHART_FILE)
    name = folder.tree.display(file)
    documents = parse_documents(decode(folder.tree.peek(file), name), name, limits)
    metadata = as_map(documents[0].value) if documents else {}
    return str(metadata.get("name", "")), str(metadata.get("version", ""))
