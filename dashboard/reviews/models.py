from django.db import models
from django.utils import timezone

from dashboard.accounts.models import User
from dashboard.core.jobs.models import Job
from dashboard.plans.models import Plan
from dashboard.targets.models import Target

MAX_TEXT = 5000


class Decision(models.TextChoices):
    APPROVE = "approve"
    REJECT = "reject"
    OVERRIDE = "override"


class Review(models.Model):
    """Records one person's decision on one plan. A stored decision is never changed."""

    plan = models.ForeignKey(Plan, models.CASCADE, related_name="reviews")
    reviewer = models.ForeignKey(User, models.PROTECT, related_name="reviews")
    decision = models.CharField(max_length=10, choices=Decision)
    digest = models.CharField(max_length=128)
    comment = models.TextField(blank=True)
    accept_unknown = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.decision} by {self.reviewer}"


class Comment(models.Model):
    plan = models.ForeignKey(Plan, models.CASCADE, related_name="comments")
    author = models.ForeignKey(User, models.PROTECT, related_name="comments")
    # The address of the change that the comment is about. Empty for the plan as a whole.
    address = models.TextField(blank=True)
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"comment by {self.author}"


class Recheck(Job):
    """Runs a target's changed rules over the plans that were made before the change."""

    target = models.ForeignKey(Target, models.CASCADE, related_name="rechecks")

    def __str__(self) -> str:
        return f"recheck of the plans of {self.target}"
