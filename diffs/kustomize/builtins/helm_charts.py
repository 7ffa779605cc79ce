"""Inflate `helmCharts`, as `kustomize build --enable-helm` does."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce

from diffs.kustomize.config.context import Context
from diffs.kustomize.config.entries import Entry
from diffs.kustomize.resources.identity import HELM_GENERATED, annotate
from diffs.kustomize.resources.nodes import to_node
from diffs.kustomize.resources.places import Place, Sheet, StepError
from diffs.load.helm.names import DEFAULT_RELEASE
from diffs.load.helm.settings import HelmSettings, InlineValues, Values, ValuesFile
from diffs.load.references import Reference
from diffs.load.trees import Source
from diffs.model.errors import UnsupportedError
from diffs.model.paths import Path
from diffs.model.provenance import Cause
from diffs.model.resource import Resource
from diffs.model.values import Object, as_map


def inflate(context: Context, entry: Entry) -> Iterator[Resource]:
    release = entry.text("releaseName") or entry.text("nameTemplate") or DEFAULT_RELEASE
    if "{{" in release:
        raise UnsupportedError("a nameTemplate is not run; set releaseName")
    chart = _chart(context, entry)
    settings = HelmSettings(
        str(release),
        str(entry.text("namespace")) or "default",
        list(_values(context, entry, chart)),
        action="template",
        crds="apply" if entry.flag("includeCRDs") else "omit",
        hooks=not entry.flag("skipHooks"),
        tests=not entry.flag("skipTests"),
        kube_version=str(entry.text("kubeVersion")) or None,
        # Kustomize tells helm nothing of the cluster.
        api_versions=list(map(str, entry.texts("apiVersions"))),
    )
    built = context.builds.build(settings.request(chart))
    context.diagnostics.extend(built.diagnostics)
    context.secrets.update(built.secrets)
    for resource in built.resources:
        context.objects.budget.count_object()
        origin = resource.origin
        sheet = Sheet(origin.file or "", line=origin.line, explainer=resource.explainer)
        body = to_node(resource.body, Place(sheet))
        annotate(body, HELM_GENERATED, "true")
        # Whoever applies the kustomization applies these too, and not as a release.
        yield replace(resource, body=body, applier=None)


def _chart(context: Context, entry: Entry) -> Source:
    name, version, repo = (str(entry.text(field)) for field in ("name", "version", "repo"))
    if not name:
        raise StepError("the chart needs a name")
    pulled = f"{name}-{version}" if version and repo else ""
    path = posixpath.join(entry.text("chartHome") or "charts", pulled, name)
    if context.loader.has_folder(path):
        return context.loader.source(path, entry.place)
    if not repo:
        raise StepError(f"there is no chart at {path}, and no repo to get it from")
    any_version = ">0.0.0-0" if entry.flag("devel") else ""
    return context.builds.open(Reference.chart(repo, name, version or any_version)).source


def _values(context: Context, entry: Entry, chart: Source) -> Iterator[Values]:
    loader, file = context.loader, entry.text("valuesFile")
    mode = entry.text("valuesMerge") or "override"
    if mode not in ("override", "merge", "replace"):
        raise StepError("valuesMerge must be merge, override or replace")
    name = (
        "valuesInline" if "helmChartInflationGenerator" not in entry.place.path else "valuesLocal"
    )
    layers = [(as_map(entry.fields.get("valuesInline")), entry.place.child(name))]
    if not layers[0][0]:
        layers = []
    elif mode != "replace" and file:
        value, place = context.reader.settings(loader.load(file, file.place))
        layers.insert(0 if mode == "override" else 1, (as_map(value), place))
        # Kustomize merges the two itself. A null then removes the key, and not the chart's default.
        (weak, weak_place), (strong, strong_place) = layers
        layers = [
            (_without_nulls(weak, strong), weak_place),
            (_without_nulls(strong), strong_place),
        ]
    elif mode == "override":
        layers = [(_without_nulls(values), place) for values, place in layers]
    for values, place in layers:
        yield InlineValues(values, partial(_explain, place))
    defaults = posixpath.join(chart.path, "values.yaml")
    if layers and mode == "merge" and not file and chart.tree.is_file(defaults):
        yield ValuesFile(Source(chart.tree, defaults))
    for path in (*[file] * bool(file and not layers), *entry.texts("additionalValuesFiles")):
        loader.load(path, path.place)
        yield ValuesFile(loader.source(path, path.place))


def _explain(top: Place, path: Path) -> tuple[Cause]:
    return (reduce(Place.child, path, top).cause,)


def _without_nulls(values: Object, stronger: Object | None = None) -> Object:
    """Drop each key that is null here, or in the stronger values."""
    stronger = stronger or {}
    return {
        key: _without_nulls(value, as_map(stronger.get(key))) if isinstance(value, dict) else value
        for key, value in values.items()
        if value is not None and stronger.get(key, "") is not None
    }
