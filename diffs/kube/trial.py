"""Send the dry runs for one object, and combine their results into an outcome."""

from typing import Final

from diffs.kube.allocated import without_made_up_values
from diffs.kube.client_side import annotation_owners
from diffs.kube.connection import MERGE_PATCH, Response
from diffs.kube.discovery import Endpoint
from diffs.kube.reader import Reader
from diffs.kube.refusals import DUPLICATE_KEYS, conflicts_in
from diffs.merge.dry_run import TOPOLOGY_DRY_RUN_ANNOTATION
from diffs.merge.fields.managed import APPLY, entries_of, wrote_by
from diffs.merge.helper import PatchHelperFactory, PatchOptions
from diffs.merge.intent import filter_intent
from diffs.merge.prediction import STATUS_APPLIED
from diffs.merge.stored_metadata import metadata_notices
from diffs.merge.takeover import differs_from_plain_apply
from diffs.model.change import Conflict, Fidelity
from diffs.model.diagnostic import NO_EFFECT
from diffs.model.errors import UnreadableError
from diffs.model.merge_patch import apply_merge_patch, make_merge_patch
from diffs.model.outcome import Notice, Outcome
from diffs.model.resource import Address, without_server_fields
from diffs.model.values import Json, Object, as_map, dig, same

_ATTEMPTS: Final = 4
_TOPOLOGY_NOISE: Final = (TOPOLOGY_DRY_RUN_ANNOTATION, "cluster.x-k8s.io/conversion-data")


class RefusedError(Exception):
    def __init__(self, response: Response) -> None:
        super().__init__(response.message)
        self.response = response


def emulated_takeover(
    emulate: PatchHelperFactory, original: Object, modified: Object, options: PatchOptions
) -> Outcome | None:
    """Emulate an apply that takes over other managers' fields, which no apply request can do.

    Such a change is dry-run, and written, as a merge patch. None means that an apply will do.
    """
    if not differs_from_plain_apply(original, options):
        return None
    outcome = emulate(original, modified, options).outcome
    return None if outcome.error else outcome


def is_client_side(options: PatchOptions) -> bool:
    """Tell whether the applier makes a new object with a plain create, and not with an apply."""
    return options.takeover is not None and options.takeover.client_side


class Trial:
    def __init__(
        self,
        reader: Reader,
        endpoint: Endpoint,
        modified: Object,
        options: PatchOptions,
        emulate: PatchHelperFactory,
    ) -> None:
        self._reader, self._endpoint, self._emulate = reader, endpoint, emulate
        self._modified, self._options = modified, options
        self._address = Address.of(modified)
        self._path = endpoint.path(self._address)
        self._intent = filter_intent(modified, options)
        self._conflicts: tuple[Conflict, ...] = ()
        self._notices: list[Notice] = []
        self._fidelity: Fidelity = "server"
        self._is_takeover = False

    def run(self, original: Object | None) -> tuple[Outcome, Object]:
        """Give the outcome, and the object as it would be stored. Raises RefusedError."""
        original, result = self._on_current_state(original)
        if original is not None and self._options.topology_dry_run:
            return self._topology_outcome(original, result)
        if original is not None and not self._is_takeover:
            if differs_from_plain_apply(original, self._options):
                raise UnreadableError("which fields its applier removes could not be worked out")
            self._notices += metadata_notices(original, self._modified)
            self._explain_idle_edits(original, result)
            self._warn_of_status(original)
            if annotation_owners(result) and self._options.allowed_paths is None:
                result = self._after_migration(original, result)
        result = without_made_up_values(result, original, self._intent)
        return self._outcome(original and without_server_fields(original), result), result

    def _outcome(self, before: Object | None, result: Object) -> Outcome:
        after, notices = without_server_fields(result), tuple(dict.fromkeys(self._notices))
        return Outcome(before, after, self._fidelity, self._conflicts, notices=notices)

    def _on_current_state(self, original: Object | None) -> tuple[Object | None, Object]:
        """Pair a dry run with the state it ran on, so that others' edits do not show as ours."""
        for _ in range(_ATTEMPTS):
            result = self._take_over(original) or self._apply(is_new=original is None)
            if _version(result) == _version(original):
                return original, result
            earlier, original = original, self._reader.fetch(self._endpoint, self._address)
            # Equal on both sides of the dry run, apart from status, is as good as one version.
            if _version(result) == _version(original) or same(_core(earlier), _core(original)):
                return original, result
        raise UnreadableError("the object kept changing while it was compared")

    def _take_over(self, original: Object | None) -> Object | None:
        options = self._options
        emulated = original and emulated_takeover(self._emulate, original, self._modified, options)
        self._is_takeover = bool(emulated)
        if not emulated:
            return None
        self._conflicts, self._fidelity = emulated.conflicts, emulated.fidelity
        self._notices += emulated.notices
        patch, manager = make_merge_patch(emulated.before, emulated.after), options.field_manager
        return self._accepted(self._reader.dry_run(self._path, patch, manager, False, MERGE_PATCH))

    def _apply(self, is_new: bool) -> Object:
        manager, intent = self._options.field_manager, self._intent
        if self._options.topology_dry_run:
            intent = _annotated(intent)
        response = self._reader.dry_run(self._path, intent, manager)
        if is_new and is_client_side(self._options) and DUPLICATE_KEYS in response.message:
            response = self._reader.dry_run_create(self._endpoint, intent, manager)
        self._conflicts = conflicts_in(response)
        if self._conflicts:
            response = self._reader.dry_run(self._path, intent, manager, force=True)
        return self._accepted(response)

    def _accepted(self, response: Response) -> Object:
        if not response.ok or "metadata" not in response.body:
            raise RefusedError(response)
        self._notices += [Notice("warning", "server-warning", text) for text in response.warnings]
        return response.body

    def _topology_outcome(self, original: Object, result: Object) -> tuple[Outcome, Object]:
        """The stored object is dry-run too, so that a provider's new default is no difference."""
        options = self._options
        again = _annotated(filter_intent(original, options))
        answer = self._reader.dry_run(self._path, again, options.field_manager, force=True)
        before = without_server_fields(_without_noise(answer.body if answer.ok else original))
        result = _without_noise(result)
        if same(filter_intent(before, options), filter_intent(result, options)):
            return self._outcome(before, before), original
        return self._outcome(before, result), result

    def _explain_idle_edits(self, original: Object, result: Object) -> None:
        """Ask the emulation why an edit has no effect, if the manifest was edited."""
        previous = self._options.previous
        edited = previous is not None and not same(previous, self._modified)
        if edited or self._owned(original) != self._owned(result):
            emulated = self._emulate(original, self._modified, self._options).outcome
            if same(emulated.after, without_server_fields(result)):
                self._notices += [n for n in emulated.notices if n.code == NO_EFFECT]

    def _warn_of_status(self, original: Object) -> None:
        """No status is sent in a dry run, but kubectl sends it, and some kinds store it."""
        status = self._modified.get("status")
        if status and not same(status, original.get("status")):
            emulated = self._emulate(original, self._modified, self._options).outcome
            self._notices += [n for n in emulated.notices if n.code == STATUS_APPLIED]

    def _owned(self, body: Object) -> list[Json]:
        entries = (e for e in entries_of(body) if e.get("manager") == self._options.field_manager)
        return [entry.get("fieldsV1") for entry in entries if wrote_by(entry, APPLY)]

    def _after_migration(self, original: Object, result: Object) -> Object:
        """Emulate kubectl's client-side migration, and dry-run the result as a merge patch."""
        emulated = self._emulate(result, self._modified, self._options).outcome
        if emulated.error is not None:
            raise UnreadableError("what a real apply drops from its client-side history is unclear")
        removal = make_merge_patch(emulated.before, emulated.after)
        if not removal:
            return result
        self._notices += [notice for notice in emulated.notices if notice.code != NO_EFFECT]
        self._fidelity = emulated.fidelity
        after = apply_merge_patch(without_server_fields(result), removal)
        patch = make_merge_patch(without_server_fields(original), after)
        manager = self._options.field_manager
        return self._accepted(self._reader.dry_run(self._path, patch, manager, False, MERGE_PATCH))


def _version(body: Object | None) -> Json:
    return dig(body, "metadata", "resourceVersion") or None


def _core(body: Object | None) -> Json:
    return body and [without_server_fields(body), dig(body, "metadata", "generation")]


def _annotated(body: Object) -> Object:
    marked = {"metadata": {"annotations": {TOPOLOGY_DRY_RUN_ANNOTATION: ""}}}
    annotated: Object = apply_merge_patch(body, marked)
    return annotated


def _without_noise(body: Object) -> Object:
    metadata = dict(body["metadata"])
    annotations = as_map(metadata.pop("annotations", None))
    if kept := {key: text for key, text in annotations.items() if key not in _TOPOLOGY_NOISE}:
        metadata["annotations"] = kept
    return body | {"metadata": metadata}
