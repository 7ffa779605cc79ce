"""Describes a request for a plan: the uploaded files and the options."""

import hmac
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Final

import orjson

from dashboard.core.uploads import Files

SIDES: Final = ("desired", "base", "current")
BASELINE_SIDES: Final = ("base", "current")
# The upload that holds Terraform configuration. No objects are built from it.
TERRAFORM: Final = "terraform"
# The uploads that hold a chart's values, in the form that `values_upload` gives them.
VALUES: Final = "values"
BASE_VALUES: Final = "old-values"
# The bundles of remote sources that came with the request, and that its job downloaded.
SOURCES: Final = "sources"
FETCHED: Final = "fetched"
NO_VALUES: Final = [("none.yaml", b"")]


@dataclass(frozen=True)
class Options:
    """Holds the options of `topoplan plan`."""

    namespace: str = "default"
    strategy: str = "auto"
    field_manager: str = ""
    force_conflicts: bool = False
    applier: str = "auto"
    # The folders or files to read in each upload. With none, the whole upload is read. A base
    # without roots of its own uses those of the desired side.
    roots: list[str] = field(default_factory=list)
    base_roots: list[str] = field(default_factory=list)
    current_roots: list[str] = field(default_factory=list)
    # Whether each root is a scope. If not, an upload that holds several is refused.
    all_roots: bool = False
    no_follow: bool = False
    repo_urls: list[str] = field(default_factory=list)
    # Rules in the format of `--ignore`. A plan with a target takes that target's instead.
    ignore: str = ""
    # The same for `--rules`.
    rules: str = field(default="", kw_only=True)
    # Plan the destruction of the target's Terraform workspace.
    destroy: bool = False
    # For charts. Values may be secret, so they are uploads and not options.
    release: str = ""
    kube_version: str = ""
    api_versions: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class GitOrigin:
    """Says which commit of a connected repository the files are from. Pages link to the URLs."""

    repository: str
    pull: int | None
    pull_url: str
    pull_author: str
    branch: str
    commit: str
    commit_url: str
    # A file's path completes these.
    files_url: str
    base_files_url: str
    # The names at the top of the repository.
    tops: list[str] = field(default_factory=list)
    # What the plan may lack, although nothing blocks it. Such a plan always needs an approval.
    caveats: list[str] = field(default_factory=list)
    # The lower-case names and addresses of those who wrote the commits or opened the pull request.
    authors: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class PlanRequest:
    desired: Files = field(repr=False)
    base: Files = field(default_factory=list, repr=False)
    current: Files = field(default_factory=list, repr=False)
    terraform: Files = field(default_factory=list, repr=False)
    values: Files = field(default_factory=list, repr=False)
    base_values: Files = field(default_factory=list, repr=False)
    sources: Files = field(default_factory=list, repr=False, kw_only=True)
    title: str = ""
    ticket: str = ""
    target: str = ""
    supersedes: int | None = None
    # The uploads of the revised plan to use again, unless this request brings its own.
    keep: tuple[str, ...] = BASELINE_SIDES
    # Compare with the target's cluster or snapshot. None: yes, unless `current` is given.
    live: bool | None = None
    options: Options = field(default_factory=Options)
    # A Plan.purpose. No form sets it.
    purpose: str = "review"
    git: GitOrigin | None = None

    @property
    def uploads(self) -> dict[str, Files]:
        named = {side: getattr(self, side) for side in (*SIDES, TERRAFORM, VALUES, SOURCES)}
        return {side: f for side, f in (named | {BASE_VALUES: self.base_values}).items() if f}

    @property
    def runs_terraform(self) -> bool:
        return bool(self.terraform) or self.options.destroy

    def digest(self, key: bytes) -> str:
        """Return a digest of the request, keyed so that it cannot confirm a guess at a secret."""
        files = {
            side: [(ascii(name), hmac.digest(key, data, "sha256").hex()) for name, data in files]
            for side, files in self.uploads.items()
        }
        facts = [self.title, self.ticket, self.target, str(self.supersedes), self.live, self.keep]
        return hmac.digest(key, orjson.dumps([files, facts, asdict(self.options)]), "sha256").hex()


def values_upload(files: Files, sets: Iterable[str]) -> Files:
    """Put values files and `--set` items into one upload, in which an item has no name."""
    named = [(name or "values.yaml", data) for name, data in files]
    return [*named, *(("", item.encode(errors="replace")) for item in sets if item)]


def split_commas(*texts: str) -> list[str]:
    return [item for text in texts for piece in text.split(",") if (item := piece.strip())]
