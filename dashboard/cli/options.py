"""The options that name a plan's inputs, shared by the commands that take them."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import click

from diffs.inputs.builder import Builder
from diffs.inputs.chart_options import ChartOptions, GivenValues
from diffs.inputs.options import BuildOptions
from diffs.inputs.roots.layout import RootChoiceError
from diffs.load.sources import STDIN, open_path
from diffs.load.trees import Source
from diffs.model.diagnostic import Diagnostic
from diffs.model.endpoints import parse_endpoints
from diffs.model.errors import InputError, TopoplanError
from diffs.model.limits import Limits
from diffs.planning.request import APPLIERS, STRATEGIES, PlanInputs
from diffs.remote.local import LocalSources

if TYPE_CHECKING:
    from diffs.load.git.revision import Revision
    from diffs.planning.live import Cluster

F = TypeVar("F", bound=Callable[..., Any])


def _together(*options: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def _paths(*names: str, required: bool = False, about: str) -> Callable[[F], F]:
    return click.option(*names, multiple=True, required=required, metavar="PATH", help=about)


def files_options(*, required: bool) -> Callable[[F], F]:
    return _together(
        _paths(
            "-f", "--filename", "files", required=required, about="A file, folder, archive or -."
        ),
        # A shell expands `-f *.yaml` to one option and many arguments.
        click.argument("more_files", nargs=-1, metavar="[PATH]..."),
        click.option(
            "--root",
            "roots",
            multiple=True,
            metavar="FOLDER",
            help="An overlay, chart or entry point to build, within PATH. Default: every root.",
        ),
        click.option(
            "--follow/--no-follow",
            default=True,
            help="Plan what Flux and Argo CD objects deploy, or only those objects.",
        ),
        click.option(
            "--repo-url",
            "repo_urls",
            multiple=True,
            metavar="URL",
            help="This repository's URL in Flux and Argo CD objects. Default: its remotes.",
        ),
        click.option(
            "--source",
            "stand_ins",
            multiple=True,
            metavar="URL=PATH",
            help="A local stand-in for a remote source: a folder of files, or of NAME-VERSION.tgz.",
        ),
        click.option(
            "--fetch",
            is_flag=True,
            help="Download remote charts, repositories and Kustomize bases into the cache.",
        ),
    )


desired_options = files_options(required=True)
namespace_option = click.option(
    "-n", "--namespace", default="default", show_default=True, help="For objects that name none."
)
base_options = _together(
    _paths("--base", about="The previous revision. What it has and PATH lacks is deleted."),
    click.option(
        "--base-ref",
        metavar="GITREF",
        help="Take the previous revision from Git. With `REF...`, from the merge base.",
    ),
)
chart_options = _together(
    click.option("--values", multiple=True, metavar="FILE", help="A values file for the chart."),
    click.option("--set", "sets", multiple=True, metavar="K=V", help="A value, as in helm."),
    click.option("--release", default="", metavar="NAME", help="Default: release-name."),
    click.option(
        "--kube-version", default="", metavar="VERSION", help="For charts. Default: the baseline's."
    ),
    click.option(
        "--api-versions",
        multiple=True,
        metavar="GROUP/VERSION",
        help="An API that charts are told of, beside the baseline's.",
    ),
)
base_chart_options = _together(
    click.option(
        "--base-values",
        multiple=True,
        metavar="FILE",
        help="The base's values files, in place of --values and --set.",
    ),
    click.option(
        "--base-set", "base_sets", multiple=True, metavar="K=V", help="The base's --set items."
    ),
)
accept_unknown_option = click.option(
    "--accept-unknown", is_flag=True, help="Do not exit 3 for parts that cannot be predicted."
)
function_option = click.option(
    "--function",
    "functions",
    multiple=True,
    metavar="NAME=HOST:PORT",
    callback=lambda context, option, texts: parse_endpoints(texts),
    help="A running Crossplane function to call over gRPC.",
)
current_option = _paths("--current", about="A snapshot: kubectl get -o yaml --show-managed-fields.")
cluster_options = _together(
    click.option("--kubeconfig", metavar="FILE", help="The kubeconfig of a live cluster."),
    click.option("--context", metavar="NAME", help="The kubeconfig context of a live cluster."),
)
apply_options = _together(
    click.option("--strategy", type=click.Choice(STRATEGIES), default="auto", show_default=True),
    click.option("--field-manager", metavar="NAME", help="Default: detected from the baseline."),
    click.option("--force-conflicts", is_flag=True, help="Take fields from other managers."),
    click.option(
        "--applier",
        type=click.Choice(APPLIERS),
        default="auto",
        show_default=True,
        help="Who applies the objects. auto goes by the field manager and each object's markers.",
    ),
)


@dataclass(frozen=True)
class InputPaths:
    """The inputs of a plan, as the command line names them."""

    files: tuple[str, ...]
    more_files: tuple[str, ...] = ()
    roots: tuple[str, ...] = ()
    follow: bool = True
    repo_urls: tuple[str, ...] = ()
    stand_ins: tuple[str, ...] = ()
    fetch: bool = False
    base: tuple[str, ...] = ()
    base_ref: str | None = None
    current: tuple[str, ...] = ()
    values: tuple[str, ...] = ()
    sets: tuple[str, ...] = field(default=(), repr=False)
    base_values: tuple[str, ...] = ()
    base_sets: tuple[str, ...] = field(default=(), repr=False)
    release: str = ""
    kube_version: str = ""
    api_versions: tuple[str, ...] = ()
    # About the choice of base. `open` adds them.
    warnings: list[Diagnostic] = field(default_factory=list)

    def in_name_order(self) -> "InputPaths":
        """As a dashboard reads an upload, so that both give the same bytes."""
        files, base, current = (
            tuple(sorted(paths, key=os.path.abspath))
            for paths in (self.files + self.more_files, self.base, self.current)
        )
        return replace(self, files=files, more_files=(), base=base, current=current)

    def open(self, limits: Limits) -> dict[str, list[Source]]:
        """The sides that were named, under `desired`, `base` and `current`."""
        files = list(dict.fromkeys([*self.files, *self.more_files]))
        if [*files, *self.base, *self.current, *self.values, *self.base_values].count(STDIN) > 1:
            raise click.UsageError("Standard input (-) can be used only once.")
        if self.base and self.base_ref is not None:
            raise click.UsageError("Use --base or --base-ref, not both.")
        base = self.base
        if (self.base_values or self.base_sets) and not base and self.base_ref is None:
            if STDIN in files:
                raise click.UsageError("With a chart on standard input, old values need --base.")
            base = tuple(files)  # Only the values were edited.
        named = {"desired": files, "base": base, "current": self.current}
        sides = {side: _open(paths, limits) for side, paths in named.items() if paths}
        if self.base_ref is not None:
            sides["base"] = self._open_revision(files)
        return sides

    @cached_property
    def _revision(self) -> "Revision":
        from diffs.load.git.revision import Revision

        if not self.base_ref:
            raise TopoplanError("--base-ref is empty")
        return Revision(self.base_ref, Limits.from_environment(), self.warnings)

    def _open_revision(self, files: list[str]) -> list[Source]:
        revision = self._revision
        try:
            return list(map(revision.open, files))
        except TopoplanError as error:
            raise TopoplanError(f"--base-ref: {error}") from None

    def _charts(self, limits: Limits) -> ChartOptions:
        has_base = bool(self.base or self.base_values or self.base_sets or self.base_ref)
        new, old = self._values_files(limits) if self.values or self.base_values else ((), ())
        old_sets = self.base_sets if self.base_values or self.base_sets else self.sets
        return ChartOptions(
            GivenValues(new, self.sets),
            GivenValues(old, tuple(filter(None, old_sets))) if has_base else None,
            self.release,
            self.kube_version,
            tuple(version for given in self.api_versions for version in given.split(",")),
        )

    def _values_files(self, limits: Limits) -> tuple[tuple[Source, ...], tuple[Source, ...]]:
        from dashboard.cli.chart_values import in_base_folder, in_revision, open_values

        new = [(path, open_values(path, limits)) for path in self.values]
        folders = list(zip(self.files, self.base, strict=False))
        old: list[Source | None]
        if self.base_values:
            old = [open_values(path, limits) for path in self.base_values]
        elif self.base_ref is not None:
            old = [in_revision(path, file, self._revision) for path, file in new]
        else:
            old = [in_base_folder(path, file, folders, limits) for path, file in new]
        return tuple(file for _, file in new), tuple(filter(None, old))

    def build_options(self, namespace: str, cluster: "Cluster | None" = None) -> BuildOptions:
        limits = Limits.from_environment()
        return BuildOptions(
            roots=self.roots,
            follow=self.follow,
            repo_urls=self.repo_urls,
            sources=(LocalSources(self.stand_ins, limits, self.fetch),),
            namespace=namespace,
            charts=self._charts(limits),
            stored=cluster,
            limits=limits,
        )

    def read(self, namespace: str, cluster: "Cluster | None" = None) -> PlanInputs:
        options = self.build_options(namespace, cluster)
        with asking_for_root():
            built = Builder(options.limits).build_all(self.open(options.limits), options)
        built["desired"].diagnostics += self.warnings
        return PlanInputs(**built, cluster=cluster)


@contextmanager
def asking_for_root() -> Iterator[None]:
    try:
        yield
    except RootChoiceError as error:
        raise InputError(f"{error}. Name it with --root.") from None


def exit_status(has_changes: bool, has_errors: bool, has_unknowns: bool, accept: bool) -> int:
    return 3 if has_errors or (has_unknowns and not accept) else int(has_changes)


def _open(paths: Iterable[str], limits: Limits) -> list[Source]:
    return [open_path(path, limits) for path in paths]


def live_cluster(kubeconfig: str | None, context: str | None) -> "Cluster":
    from diffs.kube.connect import from_files
    from diffs.kube.live import LiveCluster

    return LiveCluster(from_files(kubeconfig, context))
