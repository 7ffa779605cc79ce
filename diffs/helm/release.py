"""Render one release: its objects, with their unknown and secret fields."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Final

from diffs.helm.calls import LOOKUP, RANDOM, REVISION
from diffs.helm.causes import TemplateExplainer
from diffs.helm.chart import Chart
from diffs.helm.draws import Drawn, RefusedError, first_draw, second_draw
from diffs.helm.errors import place_of, shortened, without_lead_in
from diffs.helm.lookups import Lookups
from diffs.helm.output import Rendered, pair_objects
from diffs.helm.private_copy import PrivateCopy, chart_file, values_file
from diffs.helm.program import HelmFailedError, Program, Run
from diffs.helm.secrets import SecretValues
from diffs.helm.stand_ins import FIRST
from diffs.helm.unknowns import Marked, Marker, with_own_name
from diffs.helm.values import Stack, default_layers
from diffs.load.helm.names import DEFAULT_RELEASE
from diffs.load.helm.settings import HelmSettings
from diffs.load.helm.values import merge_values
from diffs.load.renderer import Builds, Built
from diffs.model.applier import Applier
from diffs.model.diagnostic import Diagnostic
from diffs.model.errors import InputError, UnreadableError, UnsupportedError
from diffs.model.paths import Path, get_at
from diffs.model.provenance import Origin
from diffs.model.resource import Address, Resource
from diffs.model.values import UNKNOWN_PATTERN
from diffs.model.wording import some_of

_CRDS_STAY: Final = "Helm does not apply the files in crds/ on an upgrade."
_API_VERSION: Final = re.compile(r'"([a-z0-9.-]+\.[a-z]+/v\d\w*)(?:/\w+)?"')


@dataclass
class Member:
    """One object of a release."""

    resource: Resource
    explainer: TemplateExplainer
    redrawn: list[Path] = field(default_factory=list)


class Release:
    def __init__(self, chart: Chart, settings: HelmSettings, builds: Builds) -> None:
        self.chart, self.settings, self._builds = chart, settings, builds
        limits = builds.limits
        self.given = Stack.read(settings.values, limits)
        own = None if settings.chart_values is None else Stack.read(settings.chart_values, limits)
        self.defaults = Stack(default_layers(chart, limits, own))
        self.effective = merge_values(self.defaults.merged, self.given.merged)
        replaced = values_file(own.merged) if own else {}
        replaced |= chart_file(chart, settings.version) if settings.version else {}
        self.copy = PrivateCopy(chart, replaced, self.effective, settings.action != "template")
        self._cluster = builds.capabilities()
        self._api_versions = self._served_versions()
        version = settings.kube_version or self._cluster.version
        self.program = Program(chart, self.copy, settings, version, self._api_versions, limits)
        # With the values, this decides the objects.
        self.context = version, self._api_versions, settings.hooks, settings.tests, settings.crds
        public = f"{self.copy.text} {chart.metadata} {settings.release} {settings.namespace} Helm"
        self._secrets = SecretValues(self.given, self.defaults, self.effective, public)
        looks_up = LOOKUP in self.copy.calls
        self._lookups = Lookups(self.copy.with_lookups, self.effective) if looks_up else None
        self._marker = Marker(self.effective, looks_up)
        self.built = Built(diagnostics=list(self.copy.diagnostics))
        self.members: dict[Rendered, Member] = {}
        self.first = self._render_as_asked()
        self._add_members()

    def assumed_absent(self) -> list[str]:
        """List the APIs that the chart may ask about, and that only the cluster could confirm."""
        if self._cluster.is_complete or self.settings.api_versions is not None:
            return []
        asking = (line for line in self.copy.text.split("\n") if "apiversions" in line.lower())
        asked = {version for line in asking for version in _API_VERSION.findall(line)}
        built_in = {version.partition("/")[0] for version in self._cluster.api_versions}
        absent = asked - set(self._api_versions)
        return sorted(version for version in absent if version.partition("/")[0] not in built_in)

    def _served_versions(self) -> list[str]:
        settings = self.settings
        if settings.api_versions is not None:
            return [*settings.api_versions, *settings.more_api_versions]
        # Helm installs crds/ before it asks the cluster.
        own = self.copy.defined_versions() if settings.action != "template" else ()
        return [*self._cluster.api_versions, *settings.more_api_versions, *own]

    def _render_as_asked(self) -> Drawn:
        action, builds = self.settings.action, self._builds
        if action is not None or builds.stored is None:
            return self._render(action == "upgrade" or (action is None and builds.has_base))
        installed = self._render(False)
        if not any(map(self._is_stored, installed.objects)):
            if self.settings.release == DEFAULT_RELEASE:
                self._say(
                    "release-name",
                    f"No object of the release {DEFAULT_RELEASE!r} exists, so this is planned as "
                    "an install. If the release has another name, give it with --release.",
                )
            return installed
        if re.search(r"Is(Install|Upgrade)", self.copy.text) or REVISION in self.copy.calls:
            return self._render(True)
        return replace(installed, run=replace(installed.run, is_upgrade=True))

    def _is_stored(self, one: Rendered) -> bool:
        stored, address = self._builds.stored, Address.of(one.body)
        placed = address._replace(namespace=address.namespace or self.settings.namespace)
        with suppress(UnreadableError):
            # A CRD may be there before the first install.
            is_own = stored is not None and one.kind != "CustomResourceDefinition"
            return bool(stored and is_own and (stored.get(placed) or stored.get(address)))
        return True

    def _render(self, is_upgrade: bool) -> Drawn:
        # A stand-in for an unknown value would not fit the schema, whatever the real value is.
        is_known = not self._marker.inputs
        run = Run(self.given.merged, is_upgrade, validates=self.settings.validate and is_known)
        try:
            return first_draw(self.program, run, self._lookups)
        except RefusedError as refusal:
            values = Stack((*self.defaults.layers, *self.given.layers))
            where = place_of(refusal.message, self.chart, values)
            message = shortened(self._without_secrets(refusal))
        if absent := [version for version in self.assumed_absent() if version in message]:
            message += f" (if the cluster serves {absent[0]}, say so with --api-versions)"
        kind = InputError if is_known and not absent else UnsupportedError
        raise kind(f"helm: {message}", where.file, where.line)

    def _without_secrets(self, refusal: RefusedError) -> str:
        message, other = without_lead_in(refusal.message), ""
        if not self._secrets:
            return message
        try:
            self.program.run(replace(refusal.run, values=self._secrets.scrambled()))
        except HelmFailedError as error:
            other = without_lead_in(str(error))
        return self._secrets.without_secrets(message, other)

    def _add_members(self) -> None:
        marked = dict(self._marked())
        self._secrets.add_those_in(self.first.objects)
        scrambled: list[Rendered] = []
        if self._secrets:
            run = replace(self.first.run, values=self._secrets.scrambled(), validates=False)
            with suppress(HelmFailedError, InputError):
                scrambled = self.program.run(run)
        twins = dict(pair_objects(self.first.objects, scrambled))
        for one, mark in marked.items():
            hidden = dict(self._secrets.made_in(one, twins.get(one))) if self._secrets else {}
            self.members[one] = self._member(one, mark, hidden)
        self.built.resources = [member.resource for member in self.members.values()]
        self.built.secrets |= self._secrets.distinctive_texts()

    def _marked(self) -> Iterator[tuple[Rendered, Marked]]:
        first, calls = self.first, self.copy.calls
        varies = {*RANDOM, LOOKUP, *[REVISION] * first.run.is_upgrade}
        if calls.isdisjoint(varies) and not self._marker.inputs:
            yield from ((one, Marked(one.body)) for one in first.objects)
            return
        second = second_draw(self.program, first, self._lookups)
        if second is None:
            cause = "whether helm can render the chart depends on values known only after apply"
            raise UnsupportedError(cause, self.chart.shown)
        if self._lookups and not second.finds_others:
            self._say(
                "lookup",
                "The chart reads other objects with `lookup`. It is planned as if it found none.",
            )
        pairs = list(pair_objects(first.objects, second.objects))
        twins = self._twins_of_extras(second) if any(one is None for one, _ in pairs) else {}
        uncertain = []
        for one, other in pairs:
            if one is None or other is None:
                one = one or other
                assert one
                other = twins.get(one) or one
                uncertain.append(f"{one.kind} {one.name}")
            yield one, self._marker.mark(one, other)
        if uncertain:
            self._say(
                "lookup",
                f"Whether the chart renders {some_of(uncertain)} depends on what it finds in the "
                "cluster, or on a value known only after apply. They are planned as rendered.",
            )

    def _twins_of_extras(self, second: Drawn) -> dict[Rendered | None, Rendered | None]:
        """Render once more the objects that only appear when `lookup` finds something."""
        run = replace(second.run, draw=FIRST)
        if self._lookups:
            answers = self._lookups.answers(FIRST, second.own, run.is_upgrade, second.finds_others)
            run = replace(run, answers=answers)
        with suppress(HelmFailedError):
            return dict(pair_objects(second.objects, self.program.run(run)))
        return {}

    def _member(self, one: Rendered, mark: Marked, hidden: dict[Path, list[str]]) -> Member:
        body, (chart, template) = with_own_name(mark, hidden), self.chart.locate(one.template)
        applier = Applier("helm", namespace=self.settings.namespace)
        if template.startswith("crds/"):
            policy = self.settings.crds
            stays = policy == "keep" or (policy == "install" and self.first.run.is_upgrade)
            applier = replace(applier, prunes=False, not_applied=_CRDS_STAY if stays else None)
        secret_fields = {}
        for path, parts in hidden.items():
            self.built.secrets.update(parts)
            if not UNKNOWN_PATTERN.fullmatch(text := str(get_at(body, path))):
                secret_fields[text] = tuple(parts)
        explainer = TemplateExplainer(chart, template, body)
        where = explainer.place()
        origin = Origin("input", where.file, where.line)
        resource = Resource(body, origin, explainer, applier=applier, secret_fields=secret_fields)
        return Member(resource, explainer, mark.redrawn)

    def _say(self, code: str, message: str) -> None:
        self.built.diagnostics.append(Diagnostic("note", code, message, None, self.chart.shown))
