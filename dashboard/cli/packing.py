"""Turn the paths of a command into the form that a dashboard takes."""

from collections.abc import Sequence

import click

from dashboard.cli.client import Form
from dashboard.cli.options import InputPaths, asking_for_root
from dashboard.workspaces.configuration import root_module
from diffs.inputs.archive import pack, pack_files
from diffs.load.trees import Source
from diffs.report.terminal import printable


def pack_inputs(paths: InputPaths, sides: dict[str, list[Source]], namespace: str) -> Form:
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
    return form


def pack_configuration(sources: Sequence[Source]) -> Form:
    return [("terraform", ("terraform.tar.gz", pack_files(root_module(sources))))]
