"""Runs a drift check: submits its plan, waits for it, and then records and announces the result."""

from datetime import datetime
from typing import Final

from django.utils import timezone

from dashboard.accounts.users import system_user
from dashboard.audit.log import SYSTEM, record
from dashboard.core.errors import ConflictError
from dashboard.core.jobs.models import UNFINISHED, Status
from dashboard.core.web import public_url
from dashboard.drift.differences import Comparison, compare
from dashboard.drift.models import Drift, DriftCheck, DriftedObject
from dashboard.drift.sources import drift_request
from dashboard.drift.storage import delete_plans
from dashboard.plans.models import Plan
from dashboard.plans.services import submit
from dashboard.webhooks.models import Event
from dashboard.webhooks.services import announce

_WAIT_SECONDS: Final = 2
_MOST_MANAGERS: Final = 10


def run_check(check: DriftCheck) -> None:
    target = check.target
    plan = target.plans.filter(pk=check.plan_number or 0, erased_at=None).first()
    # A half-written apply is no drift.
    if (plan and not plan.is_finished) or target.applies.filter(status__in=UNFINISHED).exists():
        check.defer(_WAIT_SECONDS)
    elif plan is None or _is_overtaken(plan):
        _submit(check)
    elif plan.status == Status.FAILED:
        raise ConflictError(plan.error)
    else:
        found = compare(plan)
        with check.holding():
            check.refresh_from_db(fields=["is_wanted_again"])
            if check.is_wanted_again:
                check.defer(plan_number=None, is_wanted_again=False)
            else:
                check.finish(error="")
            _record(check, plan, found)


def on_check_failed(check: DriftCheck) -> None:
    delete_plans(check.target, keep=Drift.objects.get(target=check.target).plan_id)


def _is_overtaken(plan: Plan) -> bool:
    """Tell whether an apply, or a change of the target's cluster, came after the plan began."""
    assert plan.target is not None
    was_written = plan.target.applies.filter(finished_at__gt=plan.created_at).exists()
    return was_written or plan.created_at < plan.target.server_changed_at


def _submit(check: DriftCheck) -> None:
    with check.holding():
        check.held().update(is_wanted_again=False, plan_number=None)
        delete_plans(check.target, keep=Drift.objects.get(target=check.target).plan_id)
    request, source = drift_request(check.target)
    plan = submit(system_user(), request)
    check.defer(_WAIT_SECONDS, plan_number=plan.pk, source=source)


def _record(check: DriftCheck, plan: Plan, found: Comparison) -> None:
    drift, now = Drift.objects.select_related("target").get(target=check.target), timezone.now()
    rows = _drifted_objects(drift, found, now)
    drift.drifted_objects.all().delete()
    DriftedObject.objects.bulk_create(rows, 500)
    earlier_since = drift.since
    drift.since = ((drift.is_current and drift.since) or now) if rows else None
    drift.checked_at, drift.plan, drift.source = now, plan, check.source
    drift.object_count, drift.is_complete = len(rows), found.is_complete
    drift.save()
    plan.uploads.all().delete()  # Nothing plans them again, and they may hold secrets.
    delete_plans(check.target, keep=plan.pk)
    has_started_or_ended = bool(rows) != bool(earlier_since)
    if has_started_or_ended:
        _announce(drift, rows, earlier_since or now)


def _drifted_objects(drift: Drift, found: Comparison, now: datetime) -> list[DriftedObject]:
    earlier = {row.address: row for row in drift.drifted_objects.all()} if drift.is_current else {}
    rows = [
        DriftedObject(
            drift=drift,
            address=address,
            action=difference.action,
            fields=difference.fields,
            field_count=difference.field_count,
            since=earlier[address].since if address in earlier else now,
        )
        for address, difference in found.differences.items()
    ]
    # Drift does not end merely because the object could not be read or built this time.
    for address, row in earlier.items():
        if found.is_unsure_of(address):
            row.pk, row.is_confirmed = None, False
            rows.append(row)
    return rows


def _announce(drift: Drift, rows: list[DriftedObject], since: datetime) -> None:
    event, target = Event.DRIFT_STARTED if rows else Event.DRIFT_ENDED, drift.target
    managers = {field["manager"] for row in rows for field in row.fields} - {None}
    facts = {
        "objects": len(rows),
        "managers": sorted(managers)[:_MOST_MANAGERS],
        "since": since.isoformat(),
        "complete": drift.is_complete,
    }
    url = public_url(f"{target.get_absolute_url()}#drift")
    announce(event, target, {"drift": {"target": target.name, "url": url, **facts}})
    record(SYSTEM, event.value, target=target.name, details=facts)
