"""Turn the paths of a command into the form that a dashboard takes."""

import re
from collections.abc import Sequence

import click
import orjson

from dashboard.cli.client import Form
from dashboard.cli.options import InputPaths, asking_for_root
from dashboard.workspaces.configuration import root_module
from diffs.inputs.archive import pack, pack_files
from diffs.inputs.chart_options import ChartOptions, GivenValues
from diffs.load.trees import Source
from diffs.report.terminal import printable


def pack_inputs(
    paths: InputPaths, sides: dict[str, list[Source]], namespace: str, *, for_gate: bool = False
) -> Form:
    with asking_for_root():
        packs = pack(sides, paths.build_options(namespace))
    for warning in (*paths.warnings, *packs.warnings):
        click.echo(printable(f"warning: {warning.message}"), err=True)
    form: list[tuple[str, str | tuple[str, bytes]]] = [
        ("repo_url", url) for url in packs.options.repo_urls
    ]
    form += [("all_roots", "true")] * packs.options.all_roots
    form += [("no_follow", "true")] * (not paths.follow)
    for side, packed in packs.by_side.items():
        field = "root" if side == "desired" else f"{side}_root"
        form += [(side, (f"{side}.tar.gz", packed.archive)), *((field, r) for r in packed.roots)]
    if for_gate and packs.pins:
        form.append(("pins", ("pins.json", orjson.dumps(packs.pins))))
    elif packs.bundle and not for_gate:
        form.append(("sources", ("sources.zip", packs.bundle)))
    return [*form, *_chart_fields(packs.options.charts)]


def _chart_fields(charts: ChartOptions) -> Form:
    named = [("release", charts.release), ("kube_version", charts.kube_version)]
    named += (("api_versions", version) for version in charts.api_versions)
    form = [*((name, text) for name, text in named if text), *_values_fields("", charts.values)]
    if charts.base_values is not None and charts.need_a_chart:
        # Without a file, the dashboard would give the base the new ones.
        form += [] if charts.base_values.files else [("base_values", ("none.yaml", b""))]
        form += _values_fields("base_", charts.base_values)
    return form


def _values_fields(prefix: str, given: GivenValues) -> Form:
    files = (
        # An upload's name cannot lead out of its folder.
        (re.sub(r"\A(\.\./|/)+", "", file.tree.display(file.path)), file.tree.peek(file.path))
        for file in given.files
    )
    sets = ((f"{prefix}set", item) for item in given.sets)
    return [*((f"{prefix}values", file) for file in files), *sets]


def pack_configuration(sources: Sequence[Source]) -> Form:
    return [("terraform", ("terraform.tar.gz", pack_files(root_module(sources))))]
