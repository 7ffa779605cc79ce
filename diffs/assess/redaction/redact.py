"""Take the secrets out of a plan. This runs once, before anything is shown or stored."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from diffs.assess.redaction.object_bodies import BODY_FIELDS, redact_bodies, unshared
from diffs.assess.redaction.scrubber import Scrubber
from diffs.assess.redaction.text_fields import scrub_fields, texts_in
from diffs.model.change import Change
from diffs.model.findings import Findings
from diffs.model.paths import Path, get_at, leaves
from diffs.model.plan import Plan
from diffs.model.values import UNKNOWN, Object
from diffs.secrets.find_in_objects import find_secrets, may_hold_secrets


class Redactor:
    """Knows the secrets that the findings report or hold, and those of `inputs`."""

    def __init__(self, findings: Findings, inputs: Iterable[Object] = ()) -> None:
        changes = [*findings.changes, *findings.drift]
        sides = (side for change in changes for side in (change.before, change.after) if side)
        # The bodies are kept, so that no other object can get one of their ids.
        self._bodies = {id(body): body for body in (*inputs, *sides)}
        self._hidden: dict[int, set[Path]] = {}
        secrets = set(findings.secrets)
        clean = {id(s) for c in changes if _is_clean_relabelling(c) for s in (c.before, c.after)}
        for identity, body in self._bodies.items():
            found = find_secrets(None if identity in clean else body)
            secrets |= found.values
            if found.paths:
                self._hidden[identity] = found.paths
        for change in changes:
            marked = (get_at(s, p) for p in change.sensitive for s in (change.before, change.after))
            for value in marked:
                secrets.update(str(leaf) for _, leaf in leaves(value) if type(leaf) in (str, int))
        of_objects = [change for change in changes if change.origin.by != "terraform"]
        public = {name for c in of_objects for name in (c.name, c.namespace or "", c.kind)}
        self.scrubber = Scrubber(secrets - {UNKNOWN}, public)

    def plan(self, plan: Plan) -> Plan:
        changes, drift = self.changes(plan.changes), self.changes(plan.drift)
        shown: Plan = scrub_fields(plan, self.scrubber, skip=("changes", "drift"))
        return replace(shown, changes=changes, drift=drift)

    def changes(self, changes: Sequence[Change]) -> tuple[Change, ...]:
        scrubber = self.scrubber
        shown = [redact_bodies(change, self._paths_in, scrubber) for change in changes]
        if scrubber.are_clean_names(texts_in(shown, skip=BODY_FIELDS)):
            return tuple(shown)
        return tuple(scrub_fields(change, scrubber, skip=BODY_FIELDS) for change in shown)

    def _paths_in(self, body: Object | None) -> set[Path]:
        if id(body) in self._bodies:
            return self._hidden.get(id(body), set())
        return find_secrets(body).paths


def _is_clean_relabelling(change: Change) -> bool:
    """Search the parts that both sides share only once."""
    if not (change.is_only_relabelled and change.before and change.after):
        return False
    sides = change.before, unshared(change.after, change.before)
    return not any(map(may_hold_secrets, sides))
