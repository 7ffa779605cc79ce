"""Deletes what drift checks have stored."""

from dashboard.drift.models import DriftCheck, DriftedObject
from dashboard.plans.models import Plan, Purpose
from dashboard.targets.models import Target


def delete_plans(target: Target, keep: int | None) -> None:
    """Delete the plans of the target's drift checks. A job of theirs then loses its lease."""
    Plan.objects.filter(target=target, purpose=Purpose.DRIFT).exclude(pk=keep or 0).delete()


def erase_copies(erased: Plan) -> None:
    """Delete the target's drift checks, which may have been made from the erased plan's files.

    That the target has drifted stays known, so that the next check does not announce it again.
    """
    if erased.target:
        delete_plans(erased.target, keep=erased.pk)
        DriftedObject.objects.filter(drift=erased.target.pk).delete()
        failed = DriftCheck.objects.filter(target=erased.target).exclude(error="")
        failed.update(error="The cause was erased with a plan.")
