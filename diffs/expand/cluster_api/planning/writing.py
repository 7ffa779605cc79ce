"""Predicts the outcome of one write by the topology controller."""

from dataclasses import replace

from diffs.expand.cluster_api.api.conversion import at_version, moves_of
from diffs.expand.cluster_api.api.defaults import same_metadata, same_spec, with_defaults
from diffs.expand.cluster_api.api.fields import version_of
from diffs.expand.cluster_api.api.names import FIELD_MANAGER, V1BETA1, V1BETA2
from diffs.expand.cluster_api.api.ownership import convert
from diffs.expand.cluster_api.planning.fleet_index import summarise
from diffs.expand.cluster_api.webhooks.providers import provider_problems
from diffs.merge.helper import PatchHelperFactory, PatchOptions
from diffs.model.outcome import Notice, Outcome
from diffs.model.resource import group_of, without_server_fields
from diffs.model.values import Object, dig, same

_OPTIONS = PatchOptions(
    allowed_paths=(
        ("metadata", "labels"),
        ("metadata", "annotations"),
        ("metadata", "ownerReferences"),
        ("spec",),
    ),
    field_manager=FIELD_MANAGER,
    force_conflicts=True,
    topology_dry_run=True,
)
_UNSET_ENDPOINT = {"host": "", "port": 0}


def create(compare: PatchHelperFactory, desired: Object) -> Outcome:
    return _admitted(compare(None, desired, _options(desired)).outcome)


def update(
    compare: PatchHelperFactory, stored: Object, desired: Object, previous: Object | None
) -> Outcome:
    """Predict an update. `previous`, the last write, stands in for missing managedFields."""
    if stored["kind"] != desired["kind"]:
        return replace(create(compare, desired), before=without_server_fields(stored))
    version, notices = _common_version(stored, desired)
    # Validate in the template's own API version first, since conversion could hide a bad value.
    if version != version_of(desired) and (refused := create(compare, desired)).error:
        return replace(refused, before=without_server_fields(stored))
    original = convert(stored, f"{group_of(desired['apiVersion'])}/{version}")
    intent = _with_owners_of(stored, at_version(desired, version))
    last = at_version(previous, version) if previous else {"spec": original.get("spec", {})}
    outcome = compare(original, intent, replace(_options(intent), previous=last)).outcome
    lenient = desired["kind"].endswith("Template") or V1BETA1 in map(version_of, (stored, desired))
    return _admitted(replace(outcome, notices=outcome.notices + notices), lenient)


def update_assumed(compare: PatchHelperFactory, previous: Object, desired: Object) -> Outcome:
    """Predict an update of an object that is assumed to equal the controller's last write."""
    if same(previous, desired):
        return Outcome(previous, previous, "emulated")
    outcome = update(compare, compare.adopt(previous, _options(previous)), desired, previous)
    if (
        outcome.error
        and create(compare, previous).error == create(compare, desired).error is not None
    ):
        # The baseline is assumed to be running, so its server accepts what our emulation rejects.
        message = (
            f"A current API server refuses this object, as it did before the edit: {outcome.error}"
        )
        notice = Notice("warning", "already-invalid", message)
        return replace(difference(previous, desired), notices=(notice,))
    return outcome


def difference(previous: Object, desired: Object) -> Outcome:
    """Compare the controller's old and new desired object, without emulating an API server."""
    version, _ = _common_version(previous, desired)
    before, after = at_version(previous, version), at_version(desired, version)
    return Outcome(before, _without_cosmetic_changes(before, after), "approximate")


def _without_cosmetic_changes(before: Object, after: Object) -> Object:
    """Return `after` without the differences that conversion and defaulting would undo."""
    if not same_spec(before, after):
        return after
    if same_metadata(before, after):
        return before
    return after | {"spec": before["spec"]} if "spec" in before else after


def _common_version(stored: Object, desired: Object) -> tuple[str, tuple[Notice, ...]]:
    if version_of(stored) == version_of(desired):
        return version_of(desired), ()
    if moves_of(stored) is not None and moves_of(desired) is not None:
        return V1BETA2, ()
    message = (
        f"This object is {version_of(stored)} in the baseline, but {version_of(desired)} in its "
        "ClusterClass. Only the provider can convert it, so a renamed field shows as a change."
    )
    return version_of(desired), (Notice("warning", "unconverted-version", message),)


def _options(desired: Object) -> PatchOptions:
    endpoint = dig(desired, "spec", "controlPlaneEndpoint")
    if not isinstance(endpoint, dict):
        return _OPTIONS
    unset = (key for key, zero in _UNSET_ENDPOINT.items() if same(endpoint.get(key), zero))
    return replace(
        _OPTIONS, ignored_paths=tuple(("spec", "controlPlaneEndpoint", key) for key in unset)
    )


def _with_owners_of(stored: Object, desired: Object) -> Object:
    """Keep the stored owner references: they change with the shim Secret and affect no verdict."""
    metadata = {
        key: value for key, value in desired["metadata"].items() if key != "ownerReferences"
    }
    if owners := dig(stored, "metadata", "ownerReferences"):
        metadata["ownerReferences"] = owners
    return desired | {"metadata": metadata}


def _admitted(outcome: Outcome, lenient: bool = False) -> Outcome:
    """Apply the webhooks' defaults and validation, which an offline PatchHelper does not run."""
    if outcome.error or outcome.after is None:
        return replace(outcome, conflicts=())
    if outcome.before is not None and same(outcome.before, outcome.after):
        return replace(outcome, conflicts=()) if outcome.conflicts else outcome
    before = outcome.before and with_defaults(outcome.before)
    after = with_defaults(outcome.after, before)
    if before is not None and lenient:
        after = _without_cosmetic_changes(before, after)
    error = summarise(provider_problems(after, before))
    return Outcome(before, after, outcome.fidelity, error=error, notices=outcome.notices)
