import uuid
from typing import Any, ClassVar

import orjson
from django.db import models
from django.utils import timezone

from dashboard.core.fields import JsonTextField, SealedField
from dashboard.core.jobs.models import Job
from dashboard.targets.models import Target

# Seconds before each further attempt: about eleven hours in all.
RETRY_DELAYS = (5, 30, 120, 600, 1800, 7200, 28800)


class Event(models.TextChoices):
    NEEDS_REVIEW = "plan.needs_review", "A plan needs review"
    DECIDED = "plan.decided", "A plan is approved, rejected, denied or overridden"
    APPLIED = "plan.applied", "An apply has ended"
    DRIFT_STARTED = "drift.started", "A target starts to drift"
    DRIFT_ENDED = "drift.ended", "A target's drift ends"


class Webhook(models.Model):
    name = models.CharField(max_length=100, blank=True, default="")
    # The path of a webhook's URL is often a credential, so only the origin is kept in clear.
    origin = models.TextField()
    sealed_url = SealedField()
    sealed_secret = SealedField()
    events = JsonTextField()
    # Some chat services refuse a body with other keys. Mattermost has its own use for `type`.
    text_only = models.BooleanField(default=False)
    target = models.ForeignKey(Target, models.CASCADE, null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name or f"Webhook {self.pk}"


class Delivery(Job):
    max_attempts: ClassVar[int] = len(RETRY_DELAYS) + 1

    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries")
    # The same on every attempt, so that a receiver can drop repeats.
    message_id = models.UUIDField(default=uuid.uuid4)
    event = models.CharField(max_length=32)
    body = models.TextField()

    def __str__(self) -> str:
        return f"{self.event} to {self.webhook}"

    @property
    def plan(self) -> dict[str, Any] | None:
        """What the message says about its plan. A ping has none."""
        plan: dict[str, Any] | None = orjson.loads(self.body)["data"].get("plan")
        return plan

    def payload(self) -> bytes:
        if self.webhook.text_only:
            return orjson.dumps({"text": orjson.loads(self.body)["text"]})
        return self.body.encode()
