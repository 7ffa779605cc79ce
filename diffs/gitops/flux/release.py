"""Render a HelmRelease's objects as helm-controller does."""

import hashlib
from dataclasses import dataclass, field
from typing import Final, Literal, NamedTuple

from diffs.gitops.flux.charts import ChartSource, Package, find_chart
from diffs.gitops.flux.kinds import KUSTOMIZATION
from diffs.gitops.flux.kustomization import PATCH_FIELDS
from diffs.gitops.flux.links import COMMON_METADATA, FluxLink, with_metadata
from diffs.gitops.flux.post_render import post_render
from diffs.gitops.flux.reading import Reading, checked_spec
from diffs.gitops.flux.sources import CHART, REFERENCE
from diffs.gitops.flux.values import ReleaseValues
from diffs.load.follower import Link
from diffs.load.helm.settings import HelmSettings
from diffs.load.renderer import Built
from diffs.model.applier import Applier
from diffs.model.errors import InputError
from diffs.model.resource import Address, Resource
from diffs.model.values import Json, dig

_LONGEST_NAME: Final = 53
_SPEC: Final = {
    **dict.fromkeys(("releaseName", "targetNamespace", "storageNamespace"), str),
    "chart": {"spec": CHART},
    "chartRef": REFERENCE,
    "values": dict,
    "valuesFrom": [{**REFERENCE, "valuesKey": str, "targetPath": str}],
    "postRenderers": [{"kustomize": {name: [dict] for name in ("images", *PATCH_FIELDS)}}],
    "commonMetadata": COMMON_METADATA,
}


class Identity(NamedTuple):
    """Flux uninstalls a release, and installs it again, when any of these changes."""

    name: str
    namespace: str
    storage_namespace: str


@dataclass
class Rendered(Built):
    chart_name: str = ""
    chart_version: str = ""
    # The fingerprints of this side's chart files, if Flux goes by the chart's version.
    content: list[bytes] = field(default_factory=list)
    # Whether the base's package was rendered in their place.
    is_reused: bool = False


@dataclass
class ReleaseLink(FluxLink):
    identity: Identity | None = None
    chart: ChartSource | None = None
    values: ReleaseValues | None = None
    old: "ReleaseLink | None" = None
    is_new: bool = False

    def succeed(self, old: Link | None) -> None:
        if isinstance(old, ReleaseLink) and old.identity == self.identity:
            self.old = old
        else:
            self.is_new = True

    def may_reuse(self, old: "ReleaseLink") -> bool:
        """Say whether Flux keeps the old package, unless Chart.yaml has a new name or version."""
        one, other = self.chart, old.chart
        return bool(one and other and one.goes_by_version and one.spec == other.spec)


def bare_link(reading: Reading) -> ReleaseLink:
    """Make a link that only says which release the objects belong to."""
    name, target, storage = (
        str(reading.spec[key].value or "")
        for key in ("releaseName", "targetNamespace", "storageNamespace")
    )
    name = name or "-".join(filter(None, (target, reading.pointer.name)))
    if len(name) > _LONGEST_NAME:
        name = f"{name[:40]}-{hashlib.sha256(name.encode()).hexdigest()[:12]}"
    identity = Identity(name, target or reading.namespace, storage or reading.namespace)
    applier = Applier("helm", "helm-controller", namespace=identity.namespace)
    return ReleaseLink(None, applier, identity=identity)


def make_link(reading: Reading) -> ReleaseLink:
    spec, link = checked_spec(reading.pointer, _SPEC), bare_link(reading)
    link.values = values = ReleaseValues(reading)
    link.chart = chart = find_chart(reading)
    link.reach = chart.reach
    if chart.artifact:
        link.is_source_suspended, link.checkout = (
            chart.artifact.is_suspended,
            chart.artifact.checkout,
        )
    # No other field makes Flux upgrade a release, so editing one needs no chart.
    link.inputs = {
        "source": chart.identity,
        "spec": [chart.spec, list(link.identity or ())],
        "values": [values.merged, sorted(values.opaque.values())],
        "after": [spec["postRenderers"].value or None, spec["commonMetadata"].value or None],
    }
    link.gives_pointers = _has_kustomization(values.merged)
    link.build = _Rendering(reading, link, chart, values).run
    return link


def _has_kustomization(values: Json) -> bool:
    """Say whether values hold a whole Kustomization, as for a chart that prints raw objects."""
    if isinstance(values, dict):
        is_one = str(values.get("apiVersion")).startswith(KUSTOMIZATION[0]) and "spec" in values
        return is_one or any(map(_has_kustomization, values.values()))
    return isinstance(values, list) and any(map(_has_kustomization, values))


def is_from_crds_folder(resource: Resource) -> bool:
    return resource.applier is not None and not resource.applier.prunes


class _Rendering:
    def __init__(
        self, reading: Reading, link: ReleaseLink, chart: ChartSource, values: ReleaseValues
    ) -> None:
        self._reading, self._spec, self._builds = reading, reading.spec, reading.builds
        self._link, self._chart, self._values = link, chart, values
        self._namespace = self._missing_namespace()
        stored = reading.repository.stored(
            reading.pointer.address._replace(namespace=reading.namespace)
        )
        self._deployed = str(dig(stored.body, "status", "lastAttemptedRevision")) if stored else ""

    def run(self) -> Rendered:
        package = self._chart.open()
        name, version = package.name_and_version(self._builds)
        content = package.content(self._builds) if self._chart.goes_by_version else []
        reused = self._old_package((name, version))
        package = reused or package
        built = self._builds.build(self._settings(package, version).request(package.source))
        resources = [*self._namespace, *self._post_rendered(built.resources)]
        return Rendered(
            resources, built.diagnostics, built.secrets, name, version, content, bool(reused)
        )

    def _old_package(self, wanted: tuple[str, str]) -> Package | None:
        old = self._link.old
        if not (old and old.chart and self._link.may_reuse(old)):
            return None
        try:
            package = old.chart.open()
            return package if package.name_and_version(self._builds) == wanted else None
        except InputError:  # The base's own build reports this.
            return None

    def _settings(self, package: Package, version: str) -> HelmSettings:
        identity, builds = self._link.identity, self._builds
        assert identity
        # A cluster or snapshot knows best whether the release exists.
        installs = self._link.is_new and builds.stored is None
        options = self._spec["install" if installs else "upgrade"]
        old, preserves = self._link.old, options["preserveValues"].value is True
        kept = old.values.layers if preserves and old and old.values else []
        return HelmSettings(
            identity.name,
            identity.namespace,
            [*kept, *self._values.layers],
            package.values,
            self._version(package, version),
            "install" if installs else None,
            self._crds(installs),
            hooks=options["disableHooks"].value is not True,
            validate=options["disableSchemaValidation"].value is not True,
        )

    def _version(self, package: Package, own: str) -> str | None:
        """Give the version with the suffix that Flux adds, which labels often show."""
        plain = own.partition("+")[0]
        if package.revision:
            return f"{plain}+{package.revision}"
        # The next commit's suffix cannot be known, and the deployed one gives no false change.
        return self._deployed if plain == own and self._deployed.startswith(f"{own}+") else None

    def _crds(self, installs: bool) -> Literal["install", "apply", "omit"]:
        install = self._spec["install"]
        skips_install = install["crds"].value == "Skip" or install["skipCRDs"].value is True
        if self._spec["upgrade"]["crds"].value == "Skip":
            return "omit" if skips_install else "install"
        return "omit" if installs and skips_install else "apply"

    def _post_rendered(self, resources: list[Resource]) -> list[Resource]:
        spares_hooks = self._spec["postRenderStrategy"].value == "nohooks"
        spared = [
            one
            for one in resources
            if is_from_crds_folder(one) or (spares_hooks and "helm.sh/hook" in one.annotations)
        ]
        rest = [one for one in resources if one not in spared]
        for renderer in self._spec["postRenderers"]:
            rest = post_render(rest, renderer["kustomize"], self._builds)
        return [*spared, *(with_metadata(one, self._reading) for one in rest)]

    def _missing_namespace(self) -> list[Resource]:
        """Give the Namespace that `createNamespace` makes, if the baseline shows that it does."""
        name, wish = self._spec["targetNamespace"].value, self._spec["install"]["createNamespace"]
        if not (name and wish.value is True and self._builds.stored is not None):
            return []
        repository = self._reading.repository
        if repository.stored(Address("", "Namespace", None, name)) or any(
            one.name == name for one in repository.find_all("", "Namespace", name)
        ):
            return []
        body = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}
        origin, applier = self._reading.pointer.origin, Applier("helm", prunes=False)
        return [Resource(body, origin, lambda _: wish.causes(), applier=applier)]
