"""Predict what a tool does with one submitted object: apply, skip, overwrite or recreate it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Final

from diffs.appliers import manifests
from diffs.appliers.choice import Choice
from diffs.appliers.describe import describe
from diffs.appliers.removals import was_never_created, why_kept
from diffs.appliers.rules import Subject
from diffs.appliers.runs import Runs, may_run_again
from diffs.appliers.unknown_values import UnknownValues
from diffs.appliers.world import ApplierWorld, Request, Verdict
from diffs.merge.client_side import without_respelling
from diffs.merge.helper import PatchOptions, Takeover
from diffs.merge.write import is_from_server
from diffs.model.diagnostic import NO_EFFECT, Diagnostic
from diffs.model.findings import Findings
from diffs.model.outcome import Notice, Outcome
from diffs.model.resource import Resource, without_server_fields
from diffs.model.values import UNKNOWN_PATTERN, Object, same
from diffs.secrets import sops

_UNNAMED: Final = "it has generateName but no name, and apply needs a name"
# The refusals after which Flux and `kubectl apply --force` delete the object.
_INVALID: Final = re.compile(r"is invalid|immutable")
# Recreating an unedited hook of these kinds disturbs nothing, so a note is enough.
_SUPPORTING_KINDS: Final = frozenset(
    {"ServiceAccount", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"}
    | {"ConfigMap", "Secret"}
)


def adopt(previous: Resource, world: ApplierWorld) -> Object:
    """Work out how an object of the base revision is stored."""
    choice = world.appliers.choose(previous.applier)
    # A base cannot show who owns a field, so a change of tool must not look like a conflict.
    successor = world.submitted.get(previous.address) or previous
    options = PatchOptions(field_manager=world.appliers.choose(successor.applier).field_manager)
    manifest = manifests.as_sent(previous.body, choice)
    return _unknown_values(world, choice, previous).adopt(world.helpers, manifest, options)


def _unknown_values(
    world: ApplierWorld, choice: Choice, resource: Resource, previous: Resource | None = None
) -> UnknownValues:
    is_encrypted = any(r and sops.is_encrypted(r.body) for r in (resource, previous))
    pattern = sops.UNKNOWN_OR_CIPHERTEXT if is_encrypted and choice.decrypts else UNKNOWN_PATTERN
    return UnknownValues(pattern, partial(world.shape_of, resource))


class PlannedWrite:
    """`respells` says to show a last-applied annotation that differs only in its formatting."""

    def __init__(self, resource: Resource, world: ApplierWorld, runs: Runs, respells: bool) -> None:
        self._resource, self._world, self._runs, self._respells = resource, world, runs, respells
        self._choice = choice = world.appliers.choose(resource.applier)
        self._previous = previous = world.base.get(resource.address) if world.base else None
        self._is_named = bool(resource.metadata.get("name"))
        is_absent = not self._is_named or (previous and was_never_created(previous, world))
        self._stored = None if is_absent else world.stored_body(resource)
        self._manifest = manifests.as_sent(resource.body, choice)
        self._subject = Subject(
            choice.applier,
            self._manifest,
            stored=None if world.baseline_kind == "base" else self._stored,
            exists=self._stored is not None,
            events=partial(runs.events, choice.applier.owner),
        )
        self._handling = choice.handling(self._subject)

    def verdict(self) -> Verdict:
        handling = self._handling
        if why := self._choice.applier.not_applied or handling.skipped:
            return self._skip(why)
        if not (self._is_named or handling.is_hook):
            attempt = without_server_fields(self._resource.body)
            return self._conclude(Outcome(None, attempt, "emulated", error=_UNNAMED))
        if self._stored is not None and (why := self._why_deleted_first()):
            return self._recreate(why)
        if handling.always_recreated:
            return self._run(handling.always_recreated)
        outcome, request = self._compare(self._stored)
        if outcome.error and handling.forced and self._stored and _INVALID.search(outcome.error):
            return self._recreate(f"{handling.forced} The update is refused: {outcome.error}.")
        if handling.is_overwritten and self._stored is not None and _differs(outcome):
            outcome, request = self._compare(self._stored, Takeover(everything=True))
        return self._conclude(outcome, request)

    def _is_edited(self) -> bool:
        return not (self._previous and same(self._previous.body, self._resource.body))

    def _why_deleted_first(self) -> str | None:
        previous = self._previous
        if not (previous and previous.applier and previous.applier.owner_is_deleted):
            return None
        if why_kept(previous, self._world):
            return None
        return (
            f"{previous.applier.owner} deletes its objects, and this one is then created again. "
            "Only an apply that adopts the object first would prevent that."
        )

    def _skip(self, why: str) -> Verdict:
        notices = []
        if self._is_edited():
            if self._choice.goes_by_markers:
                why += " If kubectl applies this object, plan with --applier kubectl."
            notices.append(
                Notice("warning", NO_EFFECT, f"The edit has no effect: {why}")
                if self._previous
                else Notice("note", "not-applied", why)
            )
        return self._leave(notices)

    def _leave(self, notices: list[Notice]) -> Verdict:
        if self._stored is None:
            diagnostics = [Diagnostic.about(self._resource, *notice) for notice in notices]
            return Verdict(Findings(diagnostics=diagnostics))
        outcome = Outcome({}, {}, "emulated", notices=tuple(notices))
        return self._conclude(outcome)

    def _run(self, why: str) -> Verdict:
        """Plan an object that is created anew whenever its release or Application is applied."""
        resource, is_hook = self._resource, self._handling.is_hook
        # A hook is often deleted once it has run, so only the base can say that it is unedited.
        if is_hook and self._previous:
            differs = self._is_edited()
        else:
            differs = self._stored is None or _differs(self._compare(self._stored)[0])
        if not differs:
            if not (may_run_again(resource) and self._runs.happens(self._choice.applier.owner)):
                return self._leave([])
            is_task = resource.kind in ("Job", "Pod") and self._choice.goes_by_markers
            if is_hook and (is_task or resource.kind in _SUPPORTING_KINDS):
                return self._leave([Notice("note", "hook", f"This hook is unedited. {why}")])
        if self._stored is not None:
            return self._recreate(why)
        outcome, request = self._compare(None)
        notices = (Notice("note", "hook", why),) if is_hook else ()
        return self._conclude(replace(outcome, notices=outcome.notices + notices), request)

    def _recreate(self, why: str) -> Verdict:
        assert self._stored is not None
        fresh, request = self._compare(None)
        if fresh.error:
            message = "The stored object may be deleted before the new one is refused, and be lost."
            notice = Notice("warning", "recreated", f"{message} {why}")
        else:
            notice = Notice("note", "recreated", why)
        after = fresh.after and manifests.with_own_metadata(fresh.after, self._stored, self._choice)
        before = without_server_fields(self._stored)
        outcome = replace(fresh, before=before, after=after, notices=(*fresh.notices, notice))
        body = manifests.with_own_metadata(request.body, self._stored, self._choice)
        return self._conclude(outcome, request._replace(body=body), recreates=True)

    def _compare(
        self, stored: Object | None, takeover: Takeover | None = None
    ) -> tuple[Outcome, Request]:
        world, choice, body = self._world, self._choice, self._manifest
        options = choice.rules.patch_options(self._subject, world.patch_options(self._resource))
        if takeover:
            options = replace(options, takeover=takeover)
        if stored is not None:
            body = self._over(stored, body)
        if self._previous is not None:
            earlier = manifests.as_sent(self._previous.body, choice)
            options = replace(options, previous=self._over(stored, earlier) if stored else earlier)
        values = _unknown_values(world, choice, self._resource, self._previous)
        # The server makes up the name of a hook that has only generateName.
        named = body | {"metadata": body["metadata"] | {"name": self._resource.name}}
        apply = partial(values.compare, world.helpers, manifest=named, options=options)
        if ("spec", "replicas") in choice.applier.kept_paths:
            outcome = apply(stored)
        else:
            outcome = world.with_autoscaler(self._resource, stored, apply)
        if not self._respells:
            outcome = without_respelling(outcome)
        if stored is not None and (notices := tuple(self._notices(stored))):
            outcome = replace(outcome, notices=outcome.notices + notices)
        return outcome, Request(body, options, values.are_in(body))

    def _over(self, stored: Object, manifest: Object) -> Object:
        manifest = manifests.with_own_metadata(manifest, stored, self._choice)
        return manifests.with_kept_values(manifest, stored, self._choice.applier.kept_paths)

    def _notices(self, stored: Object) -> Iterator[Notice]:
        choice = self._choice
        if self._previous is not None:
            yield from manifests.ignored_edits(self._resource.body, self._previous.body, choice)
        elif is_from_server(stored) and (why := choice.rules.why_refused(self._subject)):
            yield Notice("warning", "not-adopted", why)

    def _conclude(
        self, outcome: Outcome, request: Request | None = None, recreates: bool = False
    ) -> Verdict:
        resource = self._resource
        if resource.refusal:
            outcome = replace(outcome, error=resource.refusal)
        if recreates:
            outcome = replace(outcome, recreates=True)
        force = request is not None and request.options.force_conflicts
        return Verdict(describe(resource, outcome, self._world, force), request)


def _differs(outcome: Outcome) -> bool:
    return outcome.error is not None or outcome.fidelity == "unknown" or outcome.flags()[0]
