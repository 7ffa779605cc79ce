from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone

from dashboard.accounts.models import Group
from dashboard.core.fields import JsonTextField, SealedField, name_field

DEFAULT_APPROVALS = 1
DEFAULT_APPROVAL_HOURS = 72
MOST_DRIFT_MINUTES = 30 * 24 * 60
_AT_MOST_TWENTY = [MaxValueValidator(20)]
WORKSPACE_PARTS = ("purpose", "namespace", "name")


class Source(models.TextChoices):
    """Where the target's own baseline comes from."""

    NONE = "none", "No cluster"
    KUBECONFIG = "kubeconfig", "Kubeconfig"
    IN_CLUSTER = "in-cluster", "In-cluster service account"
    SNAPSHOT = "snapshot", "Stored snapshot"


class Target(models.Model):
    name = name_field()
    description = models.CharField(max_length=200, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    source = models.CharField(max_length=12, choices=Source, default=Source.NONE)
    sealed_kubeconfig = SealedField(blank=True, default=b"")
    server = models.TextField(blank=True)
    # A plan made before this time was made for another cluster.
    server_changed_at = models.DateTimeField(default=timezone.now)
    snapshot_at = models.DateTimeField(null=True, blank=True)
    plan_only = models.BooleanField(default=False)
    # Empty, or the purpose, namespace and name of a Terraform workspace in the cluster.
    workspace = JsonTextField(default=dict, blank=True)

    required_approvals = models.PositiveSmallIntegerField(
        default=DEFAULT_APPROVALS, validators=_AT_MOST_TWENTY
    )
    approvals_for_deletions = models.PositiveSmallIntegerField(
        default=0, validators=_AT_MOST_TWENTY
    )
    approvals_for_rollouts = models.PositiveSmallIntegerField(default=0, validators=_AT_MOST_TWENTY)
    approval_hours = models.PositiveIntegerField(
        default=DEFAULT_APPROVAL_HOURS, validators=[MinValueValidator(1), MaxValueValidator(8760)]
    )
    waive_no_changes = models.BooleanField(default=False)
    # Whether only users with a forge name may review a plan that was made from a repository.
    needs_forge_names = models.BooleanField(default=False, db_default=False)
    # With no groups, every user sees the target and every approver may approve.
    visible_to: "models.ManyToManyField[Group, Audience]" = models.ManyToManyField(
        Group, through="Audience", related_name="visible_targets", blank=True
    )
    approver_groups: "models.ManyToManyField[Group, Approvers]" = models.ManyToManyField(
        Group, through="Approvers", related_name="reviewed_targets", blank=True
    )
    ignore_rules = models.TextField(blank=True)
    # The team's own rules, in YAML. The version rises with each edit of them.
    rules = models.TextField(blank=True, default="", db_default="")
    rules_version = models.PositiveIntegerField(default=0, db_default=0)
    rule_groups: "models.ManyToManyField[Group, RuleGroup]" = models.ManyToManyField(
        Group, through="RuleGroup", related_name="+", blank=True
    )
    # The running Crossplane functions that plans may call: one NAME=HOST:PORT on each line.
    functions = models.TextField(blank=True, default="", db_default="")
    # The time between drift checks. With 0, drift is checked only on request.
    drift_minutes = models.PositiveIntegerField(
        default=0, db_default=0, validators=[MaxValueValidator(MOST_DRIFT_MINUTES)]
    )

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        url = reverse("activity:target", args=[self.name])
        return f"{url}/" if url == reverse("targets:new") else url

    @property
    def is_live(self) -> bool:
        return self.source in (Source.KUBECONFIG, Source.IN_CLUSTER)


class Snapshot(models.Model):
    """Apart from its target, so that listing targets or plans never loads it."""

    target = models.OneToOneField(Target, models.CASCADE, primary_key=True)
    file_name = models.CharField(max_length=255)
    sealed = SealedField()

    def __str__(self) -> str:
        return self.file_name


class GroupLink(models.Model):
    """Protects its group: deleting the last one would lift the restriction unnoticed."""

    target = models.ForeignKey(Target, models.CASCADE)
    group = models.ForeignKey(Group, models.PROTECT)

    class Meta:
        abstract = True
        constraints = [models.UniqueConstraint("target", "group", name="%(class)s_group_once")]

    def __str__(self) -> str:
        return f"{self.target}: {self.group}"


class Audience(GroupLink):
    pass


class Approvers(GroupLink):
    pass


class RuleGroup(GroupLink):
    """A group that one of the target's rules names."""
