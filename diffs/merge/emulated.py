"""Emulate server-side apply without an API server."""

from collections.abc import Callable
from functools import partial

from diffs.merge.builtin.preparation import forget_history
from diffs.merge.fields.managed import Owner, write_owners
from diffs.merge.helper import DEFAULT_OPTIONS, PatchHelper, PatchOptions, Writer
from diffs.merge.intent import filter_intent
from diffs.merge.kinds import BuiltinKind, Kind
from diffs.merge.ownership import owned_fields
from diffs.merge.prediction import Prediction, created
from diffs.merge.problem import Problem
from diffs.merge.relabelling import Adoption, has_empty_keys, relabelled
from diffs.merge.schemas import Schemas
from diffs.merge.write import AdmissionContext
from diffs.model.baseline import Baseline, Store
from diffs.model.errors import TopoplanError
from diffs.model.outcome import Outcome
from diffs.model.resource import SERVER_METADATA
from diffs.model.values import Object, as_map


class EmulatedApply:
    """A PatchHelperFactory.

    Admission looks up StorageClasses and the like in `submitted`, then in `context`.
    """

    def __init__(
        self,
        schemas: Schemas,
        context: Baseline | None = None,
        writer: Writer | None = None,
        submitted: Store | None = None,
    ) -> None:
        self._schemas = schemas
        self._earlier = AdmissionContext(context)
        self._now = AdmissionContext(context, submitted or Store())
        self._writer = writer

    def __call__(
        self, original: Object | None, modified: Object, options: PatchOptions = DEFAULT_OPTIONS
    ) -> PatchHelper:
        kind = self._kind(modified)
        predict = partial(Prediction, kind, original, modified, options, self._now)
        if isinstance(original, Adoption):
            intent = filter_intent(modified, options)
            if outcome := relabelled(kind, original, intent, options, self._now):
                return _EmulatedPatch(outcome, predict, self._writer)
        prediction = predict()
        return _EmulatedPatch(prediction.outcome, lambda: prediction, self._writer)

    def adopt(self, body: Object, options: PatchOptions = DEFAULT_OPTIONS) -> Object:
        kind, intent = self._kind(body), filter_intent(body, options)
        problems: list[Problem] = []
        stored = created(kind, intent, self._earlier, problems)
        forget_history(stored)
        fields = owned_fields(intent, kind.shape({}, intent))
        owner = Owner.applier(options.field_manager, body["apiVersion"], fields)
        stored = _with_metadata(stored, {"managedFields": list(write_owners([owner]))})
        if problems or not isinstance(kind, BuiltinKind) or has_empty_keys(fields):
            return stored
        adoption = Adoption(stored)
        adoption.field_manager, adoption.intent = options.field_manager, intent
        return adoption

    def _kind(self, body: Object) -> Kind:
        return self._schemas.kind(body["apiVersion"], body["kind"])


class _EmulatedPatch(PatchHelper):
    def __init__(
        self, outcome: Outcome, predict: Callable[[], Prediction], writer: Writer | None
    ) -> None:
        self.outcome = outcome
        self._predict = predict
        self._writer = writer

    def patch(self) -> Object:
        prediction = self._predict()
        options = prediction.options
        original = prediction.original
        if self._writer is not None:
            manager, force = options.field_manager, options.force_conflicts
            return self._writer.apply(original or None, prediction.intent, manager, force)
        if self.outcome.error is not None:
            raise TopoplanError(self.outcome.error)
        if self.outcome.conflicts and not options.force_conflicts:
            listed = ", ".join(f"{c.path} with {c.manager}" for c in self.outcome.conflicts)
            raise TopoplanError(f"The apply conflicts over {listed}.")
        metadata = {
            k: v for k, v in as_map(original.get("metadata")).items() if k in SERVER_METADATA
        }
        metadata["managedFields"] = list(write_owners(prediction.merger.owners_after()))
        return _with_metadata(prediction.after, metadata) | prediction.status()


def _with_metadata(body: Object, metadata: Object) -> Object:
    return body | {"metadata": as_map(body.get("metadata")) | metadata}
