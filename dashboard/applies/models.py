from typing import ClassVar

from django.db import models

from dashboard.accounts.models import User
from dashboard.core.fields import JsonTextField
from dashboard.core.jobs.models import UNFINISHED, Job, Status
from dashboard.plans.lifecycle import lock
from dashboard.plans.models import Plan
from dashboard.targets.models import Target

STALE = "stale"
# A deleted object has not gone, or a Terraform plan that was uploaded in JSON is still to apply.
PARTIAL = "partial"


class Apply(Job):
    """Records one attempt to apply a plan. It is never retried; only a person starts another."""

    max_attempts: ClassVar[int] = 1

    plan = models.ForeignKey(Plan, models.CASCADE, related_name="applies")
    target = models.ForeignKey(Target, models.PROTECT, related_name="applies")
    started_by = models.ForeignKey(User, models.PROTECT, related_name="applies")
    locks_target = models.BooleanField(default=False)
    # The approvals that the attempt was started on. The plan's standing changes as they expire.
    authority = JsonTextField(default=dict)
    message = models.TextField(blank=True)
    # For a stale apply, how the fresh plan differs from the approved one.
    differences = JsonTextField(default=list)
    # Whether the objects read back afterwards were as planned. Null if nobody can tell.
    matches = models.BooleanField(null=True)
    # The log and the outputs of a Terraform run, without secrets.
    log = models.TextField(blank=True)
    outputs = JsonTextField(default=list)
    # Set by `services.attempts`: how many steps changed the cluster, or may have.
    writes: int = 0

    class Meta:
        constraints = [
            # The lock on a target. It ends with the job, however that ends.
            models.UniqueConstraint(
                fields=["target"],
                condition=models.Q(locks_target=True, status=Status.RUNNING),
                name="one_writer_per_target",
            ),
            models.UniqueConstraint(
                fields=["plan"],
                condition=models.Q(status__in=[*UNFINISHED, Status.DONE]),
                name="plan_is_applied_once",
            ),
        ]

    def __str__(self) -> str:
        return f"apply {self.pk} to {self.target}"

    @property
    def is_finished(self) -> bool:
        return self.status not in UNFINISHED

    @property
    def is_manifests_only(self) -> bool:
        """Whether all manifests were applied, and only an uploaded Terraform plan is left."""
        return self.status == PARTIAL and not self.journal.filter(state=StepState.PARTIAL).exists()

    @property
    def outcome(self) -> str:
        return self.error or self.message

    def lock_parent(self) -> None:
        lock(self.plan_id)


class StepState(models.TextChoices):
    PENDING = "pending", "Waiting"
    STARTED = "started", "Being written"
    WRITTEN = "written", "Written"
    FAILED = "failed", "Not written"
    PARTIAL = "partial", "Partly written"
    UNKNOWN = "unknown", "May have been written"
    SKIPPED = "skipped", "Not attempted"


# The states of a step that changed the cluster, or may have.
WROTE = (StepState.WRITTEN, StepState.PARTIAL, StepState.UNKNOWN)


class JournalEntry(models.Model):
    apply = models.ForeignKey(Apply, models.CASCADE, related_name="journal")
    position = models.PositiveIntegerField()
    address = models.TextField()
    action = models.CharField(max_length=10)
    state = models.CharField(max_length=10, choices=StepState)
    message = models.TextField(blank=True)
    at = models.DateTimeField(null=True)
    matches = models.BooleanField(null=True)

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint("apply", "position", name="one_entry_per_step")]

    def __str__(self) -> str:
        return f"{self.action} {self.address}: {self.state}"
