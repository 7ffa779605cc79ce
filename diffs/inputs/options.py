"""Hold the choices that decide what is built."""

from dataclasses import dataclass, field

from diffs.inputs.chart_options import ChartOptions
from diffs.model.baseline import Baseline
from diffs.model.limits import DEFAULT_LIMITS, Limits
from diffs.remote.content import Provider


@dataclass(frozen=True, kw_only=True)
class BuildOptions:
    """The choices that decide what is built."""

    # The folders or files to build, within each named folder. With none, all of it is searched.
    roots: tuple[str, ...] = ()
    # Where the base has them, if it has them elsewhere, and what to read of a snapshot.
    base_roots: tuple[str, ...] = ()
    current_roots: tuple[str, ...] = ()
    # Whether each root is a scope. If not, the chosen roots are planned together, and a folder
    # that holds several is refused.
    all_roots: bool = True
    # Whether Flux and Argo CD objects are followed.
    follow: bool = True
    # The URLs of this repository. With none, the checkout's remotes are.
    repo_urls: tuple[str, ...] = ()
    # Where charts and other repositories come from. The first that has a source gives it.
    sources: tuple[Provider, ...] = ()
    namespace: str = "default"
    charts: ChartOptions = field(default_factory=ChartOptions)
    # The snapshot or cluster. It answers for objects that pointers need and the input lacks.
    stored: Baseline | None = None
    # The snapshot's own files, which are no manifests to apply even if they lie among them.
    snapshot_paths: tuple[str, ...] = ()
    limits: Limits = DEFAULT_LIMITS
