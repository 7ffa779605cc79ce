"""Choose the tool and the field manager that apply each object."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Final, NamedTuple

from diffs.appliers.argo_cd import ArgoCd
from diffs.appliers.flux import Flux
from diffs.appliers.helm import Helm
from diffs.appliers.rules import PLAIN, Handling, Rules, Subject
from diffs.merge.fields.managed import entries_of
from diffs.merge.helper import DEFAULT_FIELD_MANAGER
from diffs.merge.managers import detect_field_manager
from diffs.model.applier import Applier
from diffs.model.baseline import Baseline
from diffs.model.errors import UnreadableError
from diffs.model.resource import Resource
from diffs.model.values import Object, as_map, dig

_KUBECTL: Final = Rules()
# Argo CD and Flux come first, since they also apply objects that were written for Helm.
_TOOLS: Final = (ArgoCd(), Flux(), Helm())
_BY_NAME: Final[dict[str, Rules]] = {rules.tool: rules for rules in (_KUBECTL, *_TOOLS)}
_BY_MANAGER: Final = {manager: rules for rules in _TOOLS for manager in rules.managers}
_USER: Final = Applier("kubectl")


class Choice(NamedTuple):
    """Who applies an object. With no tool known, kubectl does, and every tool's markers count."""

    applier: Applier
    rules: Rules
    field_manager: str
    goes_by_markers: bool = False
    # Whether an option or a Flux or Argo CD object names the tool.
    is_named: bool = False
    # Whether the baseline is a cluster or a snapshot.
    has_stored_objects: bool = False

    @property
    def decrypts(self) -> bool:
        """Unless the user says otherwise, someone decrypts a SOPS file before it is applied."""
        return self.rules.tool == "flux" or not self.is_named

    def handling(self, subject: Subject) -> Handling:
        found = (rules.handling(subject) for rules in self._consulted(subject))
        handling = next((each for each in found if each != PLAIN), PLAIN)
        is_doubtful = handling.skipped and self.goes_by_markers and not self._may_skip(subject)
        return PLAIN if is_doubtful else handling

    def _may_skip(self, subject: Subject) -> bool:
        """Believe a skip marker only if nothing says that kubectl, which ignores it, applies this.

        Against a cluster, an author could otherwise get "no changes" by adding the marker.
        """
        if self.field_manager != DEFAULT_FIELD_MANAGER:
            return False
        if subject.stored is None:
            return not self.has_stored_objects
        as_stored = subject._replace(manifest=subject.stored)
        return any(rules.handling(as_stored).skipped for rules in self._consulted(as_stored))

    def why_kept(self, subject: Subject) -> str | None:
        """Say why an object that has left the source is not deleted."""
        subjects = [subject, subject._replace(stored=None)] if self.goes_by_markers else [subject]
        marked = (rules.why_kept(each) for rules in self._consulted(subject) for each in subjects)
        if why := next(filter(None, marked), None) or self.rules.why_untracked(subject):
            return why
        if self.applier.prunes:
            return None
        return (
            f"{self.applier.owner or _BY_NAME[self.applier.tool].name} does not prune this object."
        )

    def _consulted(self, subject: Subject) -> Sequence[Rules]:
        if not self.goes_by_markers:
            return (self.rules,)
        keys = [
            key
            for body in (subject.manifest, subject.stored)
            for section in ("labels", "annotations")
            for key in as_map(dig(body, "metadata", section))
        ]
        return [
            rules for rules in _TOOLS if any(key.startswith(rules.marker_prefix) for key in keys)
        ]


class Appliers:
    """Chooses for each object. Options never overrule the applier of a followed object."""

    def __init__(
        self, resources: Iterable[Resource], stored: Baseline | None, tool: str, manager: str | None
    ) -> None:
        self._named = _BY_NAME.get(tool)
        self._given_manager = manager
        self._is_stored = stored is not None
        # Plain files and a chart beside them may well be applied by different tools.
        groups: dict[str | None, list[Resource]] = {}
        for resource in resources:
            applier = resource.applier
            if applier is None or applier.owner is None:
                groups.setdefault(applier.tool if applier else None, []).append(resource)
        self._managers = {key: manager or _detect(group, stored) for key, group in groups.items()}
        self._choices: dict[Applier | None, Choice] = {}
        largest = max(groups.values(), key=len, default=None)
        self.field_manager = self.choose(largest[0].applier if largest else None).field_manager

    def choose(self, applier: Applier | None) -> Choice:
        if applier not in self._choices:
            self._choices[applier] = self._choose(applier)
        return self._choices[applier]

    def _choose(self, built: Applier | None) -> Choice:
        if built and built.owner:
            rules = _BY_NAME[built.tool]
            return Choice(built, rules, built.field_manager or rules.managers[0], is_named=True)
        seen = self._managers.get(built.tool if built else None, self._given_manager)
        by_build = _BY_NAME[built.tool] if built and (self._given_manager or not seen) else None
        known = self._named or _BY_MANAGER.get(seen or "") or by_build
        applier = built or _USER
        if known is None:
            manager = seen or DEFAULT_FIELD_MANAGER
            return Choice(
                applier, _KUBECTL, manager, goes_by_markers=True, has_stored_objects=self._is_stored
            )
        if not self._given_manager and _BY_MANAGER.get(seen or "", _KUBECTL) is not known:
            seen = None  # The objects move from another tool to the named one.
        manager = seen or applier.field_manager or known.managers[0]
        applier = replace(applier, tool=known.tool, field_manager=manager)
        return Choice(applier, known, manager, is_named=self._named is not None)


def _detect(resources: list[Resource], stored: Baseline | None) -> str | None:
    bodies = list(_stored_bodies(resources, stored)) if stored is not None else []
    if not any(map(entries_of, bodies)):
        votes = Counter(next(filter(None, (r.manager_in(b) for r in _TOOLS)), None) for b in bodies)
        if votes and (manager := votes.most_common(1)[0][0]):
            return manager
    return detect_field_manager(bodies)


def _stored_bodies(resources: list[Resource], stored: Baseline) -> Iterator[Object]:
    for resource in resources:
        with suppress(UnreadableError):
            if found := stored.get(resource.address, resource.api_version):
                yield found.body
