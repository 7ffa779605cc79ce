"""Hold what the user adds to a chart that is a root: its values, and the release's name."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Final

from diffs.load.helm.names import DEFAULT_RELEASE
from diffs.load.helm.values import parse_set
from diffs.load.trees import Source
from diffs.model.errors import InputError
from diffs.model.lazy_regex import lazy
from diffs.model.values import Json

if TYPE_CHECKING:
    from diffs.load.helm.settings import HelmSettings

_LONGEST_RELEASE: Final = 53
_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_RELEASE: Final = lazy(rf"{_LABEL}(\.{_LABEL})*")
_KUBE_VERSION: Final = lazy(r"v?\d{1,3}\.\d{1,3}(\.\d{1,4}([-+][\w.+-]{1,60})?)?", re.ASCII)
_API_VERSION: Final = lazy(r"[\w.-]+(/\w+){0,2}", re.ASCII)


@dataclass(frozen=True)
class GivenValues:
    """`--values` and `--set`."""

    files: tuple[Source, ...] = ()
    sets: tuple[str, ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        for item in self.sets:
            list(parse_set(item))

    def __bool__(self) -> bool:
        return bool(self.files or self.sets)

    @cached_property
    def fingerprints(self) -> list[str]:
        return [file.tree.fingerprint(file.path).hex() for file in self.files]

    def content(self) -> list[Json]:
        return [self.fingerprints, self.sets]


@dataclass(frozen=True)
class ChartOptions:
    """The options that apply to a chart at the root of a plan."""

    values: GivenValues = field(default_factory=GivenValues)
    # None: the base has the same values.
    base_values: GivenValues | None = None
    release: str = ""
    # These two hold for every chart, also one that a kustomization or a HelmRelease names.
    kube_version: str = ""
    api_versions: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        release = self.release or DEFAULT_RELEASE
        if len(release) > _LONGEST_RELEASE or not _RELEASE.fullmatch(release):
            cause = "a release's name has up to 53 lower-case letters, digits, dashes and dots"
            raise InputError(f"{cause}, unlike {release!r}")
        if self.kube_version and not _KUBE_VERSION.fullmatch(self.kube_version):
            raise InputError(f"{self.kube_version!r} is not a Kubernetes version, such as 1.34.0")
        for version in self.api_versions:
            if not _API_VERSION.fullmatch(version):
                raise InputError(f"{version!r} is not an API version, such as cert-manager.io/v1")

    @property
    def need_a_chart(self) -> bool:
        return bool(self.values or self.base_values or self.release)

    @property
    def are_edited(self) -> bool:
        return self.of_side("base").content() != self.values.content()

    def of_side(self, side: str | None) -> GivenValues:
        return self.values if side != "base" or self.base_values is None else self.base_values

    def settings(self, side: str | None, namespace: str, is_new: bool) -> "HelmSettings":
        """`is_new` says that the base lacks the chart."""
        from diffs.load.helm.settings import HelmSettings, SetValues, Values, ValuesFile

        given = self.of_side(side)
        values: list[Values] = [*map(ValuesFile, given.files), *map(SetValues, given.sets)]
        return HelmSettings(
            self.release or DEFAULT_RELEASE,
            namespace,
            values,
            action="upgrade" if side == "base" else "install" if is_new else None,
        )

    def intent(self) -> Json:
        """Give what an approval must cover, beside the chart's files."""
        chosen = [self.release, self.kube_version, sorted(self.api_versions)]
        return ["charts", self.values.content(), *chosen] if self.values or any(chosen) else None
