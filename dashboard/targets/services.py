"""Managing targets. All of it is for admins."""

from typing import Any, TypedDict, Unpack

from django.db import transaction
from django.db.models import ProtectedError, QuerySet
from django.utils import timezone

from dashboard.accounts.access import require_role
from dashboard.accounts.models import Role, User
from dashboard.accounts.users import named_groups
from dashboard.audit.log import record
from dashboard.core import side_process
from dashboard.core.crypto import encrypt
from dashboard.core.errors import ConflictError, InvalidError
from dashboard.core.fields import storable
from dashboard.core.validation import save_valid
from dashboard.targets.baseline import connect
from dashboard.targets.models import Snapshot, Source, Target
from dashboard.targets.rules import checked_rules, groups_in, saved_rules
from dashboard.targets.signals import rules_changed
from dashboard.targets.snapshot_check import holds_objects
from dashboard.targets.visibility import get_target
from diffs.assess.ignore import parse_rules
from diffs.model.endpoints import parse_endpoints
from diffs.model.errors import TopoplanError
from diffs.terraform.terraformer.store import workspace_label


class Changes(TypedDict, total=False):
    """What is left out stays as it is. A kubeconfig or a snapshot implies its `source`."""

    description: str
    source: str
    kubeconfig: str | None
    snapshot: tuple[str, bytes] | None
    plan_only: bool
    workspace: dict[str, str] | None
    required_approvals: int
    approvals_for_deletions: int
    approvals_for_rollouts: int
    approval_hours: int
    waive_no_changes: bool
    needs_forge_names: bool
    visible_to: list[str]
    approver_groups: list[str]
    ignore_rules: str
    rules: str
    functions: str
    drift_minutes: int


_GROUP_FIELDS = ("visible_to", "approver_groups")
_PLAIN_FIELDS = [
    name
    for name in Changes.__annotations__
    if name not in ("kubeconfig", "snapshot", *_GROUP_FIELDS)
]


def list_targets(actor: User) -> QuerySet[Target]:
    require_role(actor, Role.ADMIN)
    return Target.objects.prefetch_related(*_GROUP_FIELDS)


def managed_target(actor: User, name: str) -> Target:
    require_role(actor, Role.ADMIN)
    return get_target(actor, name)


def settings_of(target: Target) -> dict[str, Any]:
    """Everything but the credentials and the snapshot."""
    plain = {name: getattr(target, name) for name in _PLAIN_FIELDS}
    groups = {name: [g.name for g in getattr(target, name).all()] for name in _GROUP_FIELDS}
    return {**plain, **groups, "server": target.server, "snapshot_at": target.snapshot_at}


def create_target(actor: User, name: str, **changes: Unpack[Changes]) -> Target:
    require_role(actor, Role.ADMIN)
    _check_texts(changes)
    target = Target(name=name)
    with transaction.atomic():
        _store(target, changes)
        record(actor.username, "target.created", target=name, details=settings_of(target))
    return target


def update_target(actor: User, name: str, **changes: Unpack[Changes]) -> Target:
    target = managed_target(actor, name)
    _check_texts(changes)
    with transaction.atomic():
        target.refresh_from_db(from_queryset=Target.objects.select_for_update(no_key=True))
        before = settings_of(target)
        _store(target, changes)
        after = settings_of(target)
        details: dict[str, Any] = {k: [v, after[k]] for k, v in before.items() if v != after[k]}
        if changes.get("kubeconfig"):
            details["kubeconfig"] = "replaced"
        if details:
            record(actor.username, "target.updated", target=name, details=details)
    return target


@transaction.atomic
def delete_target(actor: User, name: str) -> None:
    target = managed_target(actor, name)
    target.plans.filter(purpose="drift").delete()
    try:
        target.delete()
    except ProtectedError:
        raise ConflictError(f"{name} has plans, so it cannot be deleted.") from None
    record(actor.username, "target.deleted", target=name)


def check_connection(
    actor: User, name: str, source: str = "", kubeconfig: str = ""
) -> tuple[bool, str]:
    """Says whether the cluster answers and accepts the credentials, and gives a sentence on it.

    A `source` or a `kubeconfig` is tried in place of the stored one, and is not saved.
    """
    from diffs.kube.probe import probe  # Slow to import.

    target = managed_target(actor, name)
    target.source = Source.KUBECONFIG if kubeconfig else source or target.source
    if not target.is_live:
        raise ConflictError("Only a kubeconfig or the in-cluster service account can be tested.")
    try:
        _set_cluster(target, kubeconfig)
        connection = connect(target)
        assert connection
        return True, str(probe(connection))
    except InvalidError as error:
        return False, error.message
    except TopoplanError as error:
        return False, str(error)


def _check_texts(changes: Changes) -> None:
    """Before the transaction, because a large snapshot takes seconds to read."""
    if rules := changes.get("rules"):
        checked_rules(rules)
    field = "ignore_rules"
    try:
        parse_rules(changes.get("ignore_rules", ""), "ignore rules")
        field = "functions"
        parse_endpoints(changes.get("functions", "").split())
        field = "snapshot"
        snapshot = changes.get("snapshot")
        if snapshot and not side_process.call(holds_objects, snapshot):
            raise InvalidError("The snapshot holds no Kubernetes objects.", field=field)
    except (TopoplanError, side_process.ExhaustedError) as error:
        raise InvalidError(str(error), field=field) from None


def _store(target: Target, changes: Changes) -> None:
    values: dict[str, Any] = {**changes, "source": _source(target, changes)}
    has_new_rules = changes.get("rules", target.rules) != target.rules
    target.rules_version += has_new_rules
    for name in values.keys() & _PLAIN_FIELDS:
        setattr(target, name, values[name])
    _set_cluster(target, changes.get("kubeconfig"))
    _check_workspace(target, is_new=bool(changes.get("workspace")))
    if target.waive_no_changes and target.source == Source.NONE:
        raise InvalidError(
            "A waiver needs a cluster or a stored snapshot. "
            "Without one, an author could make any input show no changes.",
            field="waive_no_changes",
        )
    _check_drift_minutes(target, is_new=bool(changes.get("drift_minutes")))
    snapshot = changes.get("snapshot")
    if target.source != Source.SNAPSHOT:
        target.snapshot_at = None
    elif snapshot:
        target.snapshot_at = timezone.now()
    elif not target.snapshot_at:
        raise InvalidError("Give the snapshot to store.", field="snapshot")
    save_valid(target)
    if snapshot or not target.snapshot_at:
        Snapshot.objects.filter(target=target).delete()
    if snapshot:
        file_name = storable(snapshot[0])[-255:]
        Snapshot.objects.create(target=target, file_name=file_name, sealed=encrypt(snapshot[1]))
    for name in values.keys() & _GROUP_FIELDS:
        getattr(target, name).set(named_groups(values[name]))
    if has_new_rules:
        target.rule_groups.set(groups_in(saved_rules(target.rules)))
        rules_changed.send(Target, target=target)


def _check_drift_minutes(target: Target, *, is_new: bool) -> None:
    if is_new and not target.is_live:
        raise InvalidError("Only a live target can be checked for drift.", field="drift_minutes")
    if not target.is_live:
        target.drift_minutes = 0


def _check_workspace(target: Target, *, is_new: bool) -> None:
    if is_new and not target.is_live:
        raise InvalidError("Only a live target can name a workspace.", field="workspace")
    if not (target.workspace and target.is_live):
        target.workspace = {}
        return
    try:
        workspace_label(**target.workspace)
    except TopoplanError:
        message = "Give the workspace's purpose, namespace and name, each as a DNS name."
        raise InvalidError(message, field="workspace") from None


def _source(target: Target, changes: Changes) -> str:
    given = [source for source in ("kubeconfig", "snapshot") if changes.get(source)]
    source = changes.get("source") or next(iter(given), target.source)
    if unwanted := [name for name in given if name != source]:
        message = f"The target's source is {source!r}, so it takes no {unwanted[0]}."
        raise InvalidError(message, field=unwanted[0])
    return str(source)


def _set_cluster(target: Target, kubeconfig: str | None) -> None:
    from diffs.kube.kubeconfig import check_kubeconfig

    server = target.server
    if target.source != Source.KUBECONFIG:
        target.sealed_kubeconfig = b""
        server = "this cluster" if target.source == Source.IN_CLUSTER else ""
    elif kubeconfig:
        try:
            server = check_kubeconfig(kubeconfig)
        except TopoplanError as error:
            raise InvalidError(str(error), field="kubeconfig") from None
        target.sealed_kubeconfig = encrypt(kubeconfig.encode())
    elif not target.sealed_kubeconfig:
        raise InvalidError("Give the kubeconfig to connect with.", field="kubeconfig")
    if server != target.server:
        target.server, target.server_changed_at = server, timezone.now()
