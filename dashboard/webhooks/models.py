import uuid
from typing import ClassVar

from django.db import models
from django.utils import timezone

from dashboard.core.fields import JsonTextField, SealedField
from dashboard.core.jobs.models import Job
from dashboard.targets.models import Target

# Seconds before each further attempt: about eleven hours in all.
RETRY_DELAYS = (5, 30, 120, 600, 1800, 7200, 28800)


class Event(models.TextChoices):
    NEEDS_REVIEW = "plan.needs_review", "A plan needs review"
    DECIDED = "plan.decided", "A plan is approved, rejected or overridden"
    APPLIED = "plan.applied", "An apply has ended"


class Webhook(models.Model):
    # The path of a webhook's URL is often a credential, so only the origin is kept in clear.
    origin = models.TextField()
    sealed_url = SealedField()
    sealed_secret = SealedField()
    events = JsonTextField()
    target = models.ForeignKey(Target, models.CASCADE, null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.origin


class Delivery(Job):
    max_attempts: ClassVar[int] = len(RETRY_DELAYS) + 1

    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries")
    # The same on every attempt, so that a receiver can drop repeats.
    message_id = models.UUIDField(default=uuid.uuid4)
    event = models.CharField(max_length=32)
    body = models.TextField()

    def __str__(self) -> str:
        return f"{self.event} to {self.webhook}"
