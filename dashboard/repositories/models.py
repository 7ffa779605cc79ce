"""Stores connected repositories, their pull requests, and what their forges were last told."""

from django.db import models
from django.urls import reverse
from django.utils import timezone

from dashboard.accounts.models import User
from dashboard.core.fields import JsonTextField, SealedField, name_field
from dashboard.core.jobs.models import Job
from dashboard.plans.models import Plan
from dashboard.targets.models import Target


class ForgeKind(models.TextChoices):
    GITHUB = "github", "GitHub"
    GITLAB = "gitlab", "GitLab"
    GITEA = "gitea", "Gitea or Forgejo"


class PullState(models.TextChoices):
    OPEN = "open"
    MERGED = "merged"
    CLOSED = "closed"


class _Shared(models.Model):
    """Base of the rows that two jobs and an admin write to, each in columns of their own."""

    class Meta:
        abstract = True

    def store(self, **fields: object) -> None:
        """Set and save only these fields. If the row was deleted meanwhile, save nothing."""
        type(self)._default_manager.filter(pk=self.pk).update(**fields)
        for name, value in fields.items():
            setattr(self, name, value)


class Repository(_Shared):
    name = name_field()
    forge = models.CharField(max_length=10, choices=ForgeKind)
    url = models.CharField(max_length=500)
    sealed_token = SealedField()
    sealed_webhook_secret = SealedField()
    # The main branch. Only pull requests into it are planned.
    branch = models.CharField(max_length=255)
    allow_forks = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    next_poll_at = models.DateTimeField(default=timezone.now)
    # The forge's rate limit forbids any call before this time.
    limited_until = models.DateTimeField(null=True, blank=True)
    synced_at = models.DateTimeField(null=True, blank=True)
    webhook_at = models.DateTimeField(null=True, blank=True)
    fetches = models.PositiveIntegerField(default=0)
    # The main branch's last known commit, and the roots found in it.
    commit = models.CharField(max_length=64, blank=True)
    found_roots = JsonTextField(default=list, blank=True)
    rewritten_at = models.DateTimeField(null=True, blank=True)
    # Why the repository cannot be read, and why its forge cannot be written to. Each is a sentence.
    sync_problem = models.TextField(blank=True)
    report_problem = models.TextField(blank=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("repositories:detail", args=[self.name])

    @property
    def problems(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (self.sync_problem, self.report_problem))))

    def roots_by_target(self) -> dict[Target, list[str]]:
        found: dict[Target, list[str]] = {}
        for mapping in self.mappings.select_related("target"):
            found.setdefault(mapping.target, []).append(mapping.root)
        return found


class Mapping(models.Model):
    """Says that a folder of a repository is deployed to a target. `.` is the whole repository."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="mappings")
    target = models.ForeignKey(Target, models.CASCADE, related_name="mappings")
    root = models.CharField(max_length=500)

    class Meta:
        ordering = ["target__name", "root"]
        constraints = [models.UniqueConstraint("repository", "target", "root", name="root_once")]

    def __str__(self) -> str:
        return f"{self.root} to {self.target}"


class PullRequest(_Shared):
    repository = models.ForeignKey(Repository, models.CASCADE, related_name="pulls")
    number = models.PositiveBigIntegerField()
    title = models.TextField()
    author = models.TextField()
    # Empty once the branch is deleted.
    branch = models.TextField(blank=True)
    head = models.CharField(max_length=64)
    is_fork = models.BooleanField(default=False)
    state = models.CharField(max_length=10, choices=PullState, default=PullState.OPEN)
    ended_at = models.DateTimeField(null=True)
    merged_by = models.TextField(blank=True)
    # A sentence for the repository's page, such as that the branch was force-pushed.
    note = models.TextField(blank=True)

    # Each identifies the head and the settings that the checks were made from: the first with the
    # main branch's commit, and the second with the merge base, which takes git to find.
    seen = models.CharField(max_length=64, blank=True)
    examined = models.CharField(max_length=64, blank=True)
    # How often a worker began to examine the head and never finished.
    unfinished_starts = models.PositiveIntegerField(default=0)

    comment_id = models.PositiveBigIntegerField(null=True)
    # Identifies what the comment says. It is empty while that is in doubt.
    comment_key = models.CharField(max_length=64, blank=True)
    # Rises when the comment is deleted, so that a copy of its marker is not taken for it.
    comment_serial = models.PositiveIntegerField(default=0)
    # Counts erasures of plans that the comment, or its edit history, may still show.
    erasures = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint("repository", "number", name="pull_number_once")]

    def __str__(self) -> str:
        return f"{self.repository}#{self.number}"

    @property
    def is_held(self) -> bool:
        """Tell whether the pull request comes from a fork that is not allowed."""
        return self.is_fork and not self.repository.allow_forks


class Check(models.Model):
    """Holds what a pull request does to one target. It outlives a merge, as the record of it."""

    pull = models.ForeignKey(PullRequest, models.CASCADE, related_name="checks")
    target = models.ForeignKey(Target, models.CASCADE, related_name="checks")
    # The head that this holds for. It says nothing about any other commit.
    commit = models.CharField(max_length=64, blank=True)
    is_reached = models.BooleanField(default=True)
    # The latest revision. It can be of an earlier commit that had the same fingerprint.
    plan = models.ForeignKey(Plan, models.SET_NULL, null=True, related_name="checks")
    # Covers all that the plan was made from. With none, the next look makes a new revision.
    fingerprint = models.CharField(max_length=64, blank=True)

    class Meta:
        ordering = ["target__name"]
        constraints = [models.UniqueConstraint("pull", "target", name="check_once")]

    def __str__(self) -> str:
        return f"{self.pull} for {self.target}"

    @property
    def needs_new_plan(self) -> bool:
        return self.is_reached and not (self.fingerprint and self.plan and not self.plan.closed)


class PostedStatus(models.Model):
    """Holds the last commit status that was sent. It is stored first, since a call can time out."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="statuses")
    commit = models.CharField(max_length=64)
    context = models.CharField(max_length=100)
    ref = models.TextField()
    state = models.CharField(max_length=10)
    description = models.TextField()
    url = models.TextField(blank=True)
    is_confirmed = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint("repository", "commit", "context", name="status_once")
        ]

    def __str__(self) -> str:
        return f"{self.context} of {self.commit}"


class RepositoryJob(Job):
    """Base of the jobs that a repository has one row of, so that two never run at once."""

    repository = models.OneToOneField(Repository, models.CASCADE, related_name="%(class)s")
    # Set when the job is asked for while it runs. It then runs once more.
    is_wanted_again = models.BooleanField(default=False)

    class Meta:
        abstract = True


class SyncJob(RepositoryJob):
    """Reads the forge, fetches new commits and submits their plans."""

    def __str__(self) -> str:
        return f"sync of {self.repository}"


class ReportJob(RepositoryJob):
    """Brings the forge's commit statuses and comments in line with the plans."""

    def __str__(self) -> str:
        return f"report to {self.repository}"


class BranchJob(Job):
    """Fetches a branch, tag or commit that a user named, and submits its plan."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="branch_jobs")
    target = models.ForeignKey(Target, models.CASCADE, related_name="+")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    ref = models.CharField(max_length=255)
    title = models.CharField(max_length=200, blank=True)
    plan_number = models.PositiveBigIntegerField(null=True)

    def __str__(self) -> str:
        return f"{self.ref} of {self.repository}"
