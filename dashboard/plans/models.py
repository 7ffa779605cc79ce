"""Stores a plan as one header row and one row per change, so that no page loads a whole plan."""

import hashlib
from typing import Self

from django.db import models
from django.urls import reverse
from django.utils import timezone

from dashboard.accounts.models import User
from dashboard.core.fields import JsonTextField, SealedField
from dashboard.core.jobs.models import UNFINISHED, Job, Status
from dashboard.targets.models import Target
from diffs.terraform.terraformer.store import workspace_label


class ApplyState(models.TextChoices):
    APPLYING = "applying"
    APPLIED = "applied"
    DIFFERS = "applied-differs"
    MANIFESTS_ONLY = "manifests-only"
    PARTLY = "partly-applied"
    STALE = "stale"
    FAILED = "apply-failed"


class Purpose(models.TextChoices):
    REVIEW = "review"
    DRIFT = "drift"


class Closed(models.TextChoices):
    """Says why the review of a pull request's plan has ended."""

    MERGED = "merged", "Its pull request was merged."
    CLOSED = "closed", "Its pull request was closed."
    REPLACED = "replaced", "It no longer shows what its pull request does."
    DISCONNECTED = "disconnected", "Its repository was disconnected from this target."


class PlanQuerySet(models.QuerySet["Plan"]):
    def for_review(self) -> Self:
        """Leave out drift checks, which no list, inbox, gate or approval may count."""
        return self.filter(purpose=Purpose.REVIEW)


class Plan(models.Model):
    """Holds a request and its result, which is written once, when the status turns `done`."""

    purpose = models.CharField(
        max_length=10, choices=Purpose, default=Purpose.REVIEW, db_default=Purpose.REVIEW
    )
    title = models.CharField(max_length=200)
    ticket = models.URLField(max_length=500, blank=True)
    author = models.ForeignKey(User, models.PROTECT, related_name="plans")
    target = models.ForeignKey(Target, models.PROTECT, null=True, related_name="plans")
    # The plan that this one was submitted to revise. Several failed revisions may name one plan.
    supersedes = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    # These two are plan numbers and not foreign keys, because retention may delete those plans.
    # `first_revision` is null on the first plan. `superseded_by` is set when a revision finishes.
    first_revision = models.PositiveBigIntegerField(null=True, db_index=True)
    superseded_by = models.PositiveBigIntegerField(null=True)
    # The ids of other users who supplied the content, such as the authors of earlier revisions.
    co_authors = JsonTextField(default=list, db_default=[])
    # For a plan that was made from a connected repository: its name, the pull request's number,
    # and the fields of dashboard.plans.requests.GitOrigin.
    repository = models.CharField(max_length=63, default="", db_default="", db_index=True)
    pull = models.PositiveBigIntegerField(null=True)
    git = JsonTextField(default=dict, db_default={})
    # The lower-case names of those who wrote its commits, each with when that became known.
    git_authors = JsonTextField(default=dict, db_default={})
    closed = models.CharField(max_length=12, choices=Closed, default="", db_default="")
    # The title and the author's name in lower case. SQLite cannot ignore case outside ASCII.
    search = models.TextField(default="", db_default="")
    # The fields of dashboard.plans.requests.Options.
    options = JsonTextField(default=dict)
    # Whether the plan is compared with its target's cluster or stored snapshot.
    uses_target_baseline = models.BooleanField(default=False)
    # The target's ignore rules, and its own rules, when the plan was submitted.
    ignore_rules = models.TextField(blank=True)
    rules = models.TextField(blank=True, default="", db_default="")
    # The target's workspace, if the plan runs Terraform in it.
    workspace = JsonTextField(default=dict)
    idempotency_key = models.CharField(max_length=255, blank=True)
    request_digest = models.CharField(max_length=64, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    status = models.CharField(max_length=16, choices=Status, default=Status.QUEUED)
    stage = models.CharField(max_length=16, default="waiting")
    units_done = models.PositiveIntegerField(default=0)
    units_total = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)
    # Set when the plan failed because the upload has several Kustomize roots.
    root_choices = JsonTextField(default=list)
    finished_at = models.DateTimeField(null=True)

    # The fields of diffs.model.plan.Basis.
    basis = JsonTextField(default=dict)
    # When the cluster was read, or the target's snapshot stored.
    baseline_at = models.DateTimeField(null=True)
    headline = models.TextField(blank=True)
    summary = JsonTextField(default=dict)
    has_changes = models.BooleanField(default=False)
    has_spec_changes = models.BooleanField(default=False)
    has_errors = models.BooleanField(default=False)
    has_unknowns = models.BooleanField(default=False)
    is_terraform_only = models.BooleanField(default=False)
    # Flux and Argo CD objects are followed only where the two versions differ, so an old version
    # that the author supplied may hide changes, even beside the target's own baseline.
    base_may_hide = models.BooleanField(default=False, db_default=False)
    rollout_count = models.PositiveIntegerField(default=0)
    # The level of the worst risk, or empty if there is none.
    risk = models.CharField(max_length=10, default="", db_default="")
    intent_digest = models.CharField(max_length=64, blank=True, db_index=True)
    baseline_digest = models.CharField(max_length=64, blank=True)
    effect_digest = models.CharField(max_length=64, blank=True)
    # Covers the intent and the effect. An approval signs this digest.
    digest = models.CharField(max_length=64, blank=True)

    # What that version of the target's rules says of the plan, from `rule_results.to_json`. Both
    # are written again when the rules change; the plan's own diagnostics are not.
    rules_version = models.PositiveIntegerField(default=0, db_default=0)
    rule_results = JsonTextField(default=list, db_default=[])
    # The target's setting when the plan finished. A waiver never lasts longer.
    approval_hours = models.PositiveIntegerField(null=True)
    override_reason = models.TextField(blank=True)
    # Whether the last word to the webhooks was that the plan is approved.
    approval_announced = models.BooleanField(default=False, db_default=False, db_index=True)
    # What all attempts to apply the plan amount to. Empty before the first attempt.
    apply_state = models.CharField(max_length=20, choices=ApplyState, default="", db_default="")
    applied_at = models.DateTimeField(null=True)
    # Set when an admin erased the content. `erasure` has `by`, `reason`, and the `uploads` it had.
    erased_at = models.DateTimeField(null=True)
    erasure = JsonTextField(default=dict, db_default={})

    objects = PlanQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["author", "idempotency_key"],
                condition=~models.Q(idempotency_key=""),
                name="one_plan_per_idempotency_key",
            )
        ]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("plans:detail", args=[self.pk])

    def revisions(self) -> models.QuerySet["Plan"]:
        """Return every revision of this change, including this plan, newest first."""
        first = self.first_revision or self.pk
        return Plan.objects.filter(models.Q(pk=first) | models.Q(first_revision=first)).order_by(
            "-pk"
        )

    def newer_revision(self) -> "Plan | None":
        """Return the latest revision after this plan that is finished or still being made."""
        return self.revisions().filter(pk__gt=self.pk).exclude(status=Status.FAILED).first()

    @property
    def is_for_review(self) -> bool:
        return self.purpose == Purpose.REVIEW

    @property
    def blocked(self) -> bool:
        return self.has_errors or self.has_unknowns

    @property
    def workspace_label(self) -> str:
        return workspace_label(**self.workspace)

    @property
    def is_finished(self) -> bool:
        return self.status not in UNFINISHED

    @property
    def percent(self) -> int:
        if self.status == Status.DONE:
            return 100
        return min(99, 100 * self.units_done // max(1, self.units_total))


class Upload(models.Model):
    """Holds the encrypted files of one side as they arrived, or the plan that Terraform saved."""

    plan = models.ForeignKey(Plan, models.CASCADE, related_name="uploads")
    side = models.CharField(max_length=10)
    sealed = SealedField()

    def __str__(self) -> str:
        return f"{self.side} of plan {self.plan_id}"


class ChangeRow(models.Model):
    """Holds one change. `data` is as in the plan's JSON; the other columns are for filtering."""

    plan = models.ForeignKey(Plan, models.CASCADE, related_name="changes", db_index=False)
    # The change's place in the plan's JSON, and on the review page: worst first, unchanged last.
    position = models.PositiveIntegerField()
    rank = models.PositiveIntegerField()
    address = models.TextField()
    # An address can be too long for an index.
    address_key = models.CharField(max_length=32)
    action = models.CharField(max_length=10)
    kind = models.TextField()
    namespace = models.TextField(blank=True)
    name = models.TextField()
    owner = models.TextField(blank=True)
    scope = models.TextField(default="", db_default="")
    applied_by = models.TextField(default="", db_default="")
    # What the change's card shows of the rest of the plan: a diffs.report.cards.CardContext.
    context = JsonTextField(default=dict, db_default={})
    has_changes = models.BooleanField()
    has_spec_changes = models.BooleanField()
    ignored = models.BooleanField()
    size = models.PositiveIntegerField()
    search = models.TextField()
    data = JsonTextField()

    class Meta:
        constraints = [models.UniqueConstraint("plan", "position", name="change_position_once")]
        indexes = [
            models.Index(fields=["plan", "rank"]),
            models.Index(fields=["plan", "address_key"]),
        ]

    def __str__(self) -> str:
        return self.address

    @staticmethod
    def key_of(address: str) -> str:
        return hashlib.sha256(address.encode(errors="replace")).hexdigest()[:32]


class Section(models.Model):
    """Holds one size-limited piece of the review page, from diffs.report.sections."""

    plan = models.ForeignKey(Plan, models.CASCADE, related_name="sections", db_index=False)
    name = models.CharField(max_length=32)
    page = models.PositiveIntegerField()
    data = JsonTextField()

    class Meta:
        constraints = [models.UniqueConstraint("plan", "name", "page", name="section_page_once")]

    def __str__(self) -> str:
        return f"{self.name} {self.page}"


class Document(models.Model):
    """Holds the plan's compressed JSON. Every later version exports exactly these bytes."""

    plan = models.OneToOneField(Plan, models.CASCADE, primary_key=True, related_name="document")
    compressed = models.BinaryField()

    def __str__(self) -> str:
        return f"document of plan {self.plan_id}"


class PlanJob(Job):
    """Makes one shard of a plan. The first job adds more jobs if the plan proves large."""

    plan = models.ForeignKey(Plan, models.CASCADE, related_name="jobs")
    shard = models.PositiveIntegerField(default=0)
    shards = models.PositiveIntegerField(default=1)
    # The batches to plan and the result parts to store that this job claimed. A retry keeps them.
    batches = JsonTextField(default=list, db_default=[])
    parts = JsonTextField(default=list, db_default=[])
    units_done = models.PositiveIntegerField(default=0)
    # Kept until the plan is finished. Findings hold secrets.
    sealed_findings = SealedField(default=b"")

    class Meta:
        constraints = [models.UniqueConstraint("plan", "shard", name="plan_shard_once")]

    def __str__(self) -> str:
        return f"plan {self.plan_id}, part {self.shard + 1} of {self.shards}"

    def unfinished_others(self) -> models.QuerySet["PlanJob"]:
        return self.plan.jobs.filter(status__in=UNFINISHED).exclude(pk=self.pk)

    def lock_parent(self) -> None:
        Plan.objects.select_for_update(no_key=True).filter(pk=self.plan_id).exists()
