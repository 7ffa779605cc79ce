"""Stores what is known of each target's drift. Every row is reused, so checks do not pile up."""

from django.db import models

from dashboard.core.fields import JsonTextField
from dashboard.core.jobs.models import UNFINISHED, Job
from dashboard.plans.models import Plan
from dashboard.targets.models import Target


class Drift(models.Model):
    """Holds a target's schedule, and the result of its last check that did not fail."""

    target = models.OneToOneField(Target, models.CASCADE, primary_key=True, related_name="drift")
    next_run_at = models.DateTimeField(null=True)
    checked_at = models.DateTimeField(null=True)
    plan = models.ForeignKey(Plan, models.SET_NULL, null=True, related_name="drifts")
    # What the cluster was compared with, in words that follow "compared with".
    source = models.TextField(blank=True)
    # When the present drift was first seen. Null while none is known.
    since = models.DateTimeField(null=True)
    object_count = models.PositiveIntegerField(default=0)
    # Whether every part could be compared. If not, finding no drift proves nothing.
    is_complete = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"drift of {self.target}"

    @property
    def is_current(self) -> bool:
        """Tell whether there is a result, and it is about the cluster that the target now has."""
        target, checked_at = self.target, self.checked_at
        return target.is_live and checked_at is not None and checked_at >= target.server_changed_at

    @property
    def drifted(self) -> bool | None:
        if self.is_current and (self.since or self.is_complete):
            return self.since is not None
        return None


class DriftedObject(models.Model):
    drift = models.ForeignKey(Drift, models.CASCADE, related_name="drifted_objects")
    address = models.TextField()
    # What would undo the drift: `create` means that the object is missing from the cluster.
    action = models.CharField(max_length=10)
    # The first few of `field_count` fields, each a `differences.DriftedField`.
    fields = JsonTextField(default=list)
    field_count = models.PositiveIntegerField(default=0)
    since = models.DateTimeField()
    # False if the last check could not compare the object, so that it may still have drifted.
    is_confirmed = models.BooleanField(default=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.address


class DriftCheck(Job):
    """Submits a plan of the target's input, waits for it, and records what differs."""

    target = models.OneToOneField(Target, models.CASCADE, related_name="drift_check")
    # The plan that it waits for, and what that plan was made from.
    plan_number = models.PositiveBigIntegerField(null=True)
    source = models.TextField(blank=True)
    # Set when a check is asked for while this one may already have read the cluster.
    is_wanted_again = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"drift check of {self.target}"

    @property
    def is_finished(self) -> bool:
        return self.status not in UNFINISHED

    def lock_parent(self) -> None:
        Drift.objects.select_for_update(no_key=True).filter(pk=self.target_id).exists()
