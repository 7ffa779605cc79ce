"""Brings a forge's commit statuses and comments in line with the plans.

Nothing is sent because of an event. Each run compares what the forge should show with what it was
last told, so a restart, an outage or a lost signal only delays the outcome.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Final

from dashboard.core.errors import ConflictError
from dashboard.plans.models import Plan
from dashboard.repositories import comments, scheduling, statuses
from dashboard.repositories.errors import (
    MissingError,
    RateLimitError,
    RefusedError,
    RepositoryError,
)
from dashboard.repositories.forges import forge_of
from dashboard.repositories.forges.base import Status
from dashboard.repositories.models import (
    PostedStatus,
    PullRequest,
    PullState,
    ReportJob,
    Repository,
    SyncJob,
)

_TURN_SECONDS: Final = 10
_FAULTS_OF_AN_OUTAGE: Final = 3
_OUTAGE_PAUSE: Final = 15
_REFUSAL_PAUSE: Final = 60


def run(job: ReportJob) -> None:
    scheduling.run(job, partial(_report, job))


def on_failure(job: ReportJob) -> None:
    job.repository.store(report_problem=job.error)


def is_due(repository: Repository) -> bool:
    return any(_Report(repository).steps())


def _report(job: ReportJob) -> float | None:
    """Go on past a call that fails, so that one pull request cannot hold up a rejection."""
    repository, refusals, faults = job.repository, [], []
    deadline = time.monotonic() + _TURN_SECONDS
    for subject, step in _Report(repository).steps():
        job.renew()
        try:
            step()
        except RateLimitError:
            raise
        except RefusedError as error:  # Such as a locked conversation.
            refusals.append(f"{subject} cannot be written: {error.message}")
        except RepositoryError as error:
            faults.append(error.message)
            if len(faults) == _FAULTS_OF_AN_OUTAGE:
                break
        else:
            if time.monotonic() > deadline:
                return 0  # Start over, so that a rejection does not wait behind many comments.
    repository.store(report_problem=[*faults, *refusals, ""][0])
    return _OUTAGE_PAUSE if faults else _REFUSAL_PAUSE if refusals else None


class _Report:
    def __init__(self, repository: Repository) -> None:
        self._repository, self._forge = repository, forge_of(repository)
        self._targets = statuses.mapped_targets(repository)
        self._verdicts = statuses.verdicts(statuses.open_pulls(repository), self._targets)

    def steps(self) -> Iterator[tuple[str, Callable[[], None]]]:
        """Yield the calls that are due, each with its subject, the most urgent first."""
        wanted = statuses.by_commit(self._verdicts)
        posted = {(row.commit, row.context): row for row in self._repository.statuses.all()}
        for key in posted.keys() - wanted.keys():
            yield f"The status of {key[0][:10]}", partial(self._withdraw, posted[key])
        due = [key for key in wanted if not self._shows(posted.get(key), *wanted[key])]
        was_green = {key for key, row in posted.items() if row.state == "success"}
        for key in sorted(due, key=lambda key: (key not in was_green, wanted[key][0].number)):
            yield f"The status of #{wanted[key][0].number}", partial(self._set, key, *wanted[key])
        erased = list(self._repository.pulls.filter(erasures__gt=0))
        for pull in erased:
            yield f"The comment on #{pull.number}", partial(self._erase, pull)
        for pull, verdicts in self._verdicts.items():
            if pull not in erased and self._needs_comment(pull, verdicts):
                yield f"The comment on #{pull.number}", partial(self._comment, pull, verdicts)

    def _needs_comment(self, pull: PullRequest, verdicts: list[statuses.Verdict]) -> bool:
        """Wait for every plan, since the forge mails out a comment's first version only."""
        is_ready = all(verdict.plan.is_finished for verdict in verdicts if verdict.plan)
        is_whole = 0 < len(verdicts) == len(self._targets) and not pull.is_held
        return is_ready and is_whole and pull.comment_key != comments.key_of(pull, verdicts)

    def _comment(self, pull: PullRequest, verdicts: list[statuses.Verdict]) -> None:
        try:
            comments.publish(self._forge, pull, verdicts)
        except (ConflictError, Plan.document.RelatedObjectDoesNotExist):  # Erased just now.
            scheduling.wake(ReportJob, self._repository.pk)

    def _erase(self, pull: PullRequest) -> None:
        comments.erase(self._forge, pull)
        scheduling.wake(ReportJob, self._repository.pk)  # An open one gets a new comment.

    def _withdraw(self, row: PostedStatus) -> None:
        """End a success that is no longer kept up to date, since a push could bring it back."""
        merged = self._repository.pulls.filter(state=PullState.MERGED, head=row.commit)
        if (row.state == "success" or not row.is_confirmed) and not merged.exists():
            try:
                self._forge.set_status(row.commit, row.context, statuses.WITHDRAWN, row.ref)
            except MissingError:  # The forge has dropped the commit, unless this raises too.
                self._forge.describe()
        row.delete()

    def _set(self, key: tuple[str, str], pull: PullRequest, status: Status) -> None:
        if status.state == "success" and not self._still_passes(key, pull):
            return
        ref = self._ref(pull)
        fields = {**status._asdict(), "ref": ref, "is_confirmed": False}
        row, _ = self._repository.statuses.update_or_create(
            commit=key[0], context=key[1], defaults=fields
        )
        self._forge.set_status(*key, status, ref)
        PostedStatus.objects.filter(pk=row.pk).update(is_confirmed=True)

    def _still_passes(self, key: tuple[str, str], pull: PullRequest) -> bool:
        """Ask again at the last moment: a push or a rejection may have come since the run began."""
        repository, now = self._repository, self._forge.pull(pull.number)
        if (now.head, now.state, now.base_branch) != (key[0], PullState.OPEN, repository.branch):
            scheduling.wake(SyncJob, repository.pk)
            return False
        alike = statuses.open_pulls(repository).filter(head=key[0])
        wanted = statuses.by_commit(statuses.verdicts(alike, self._targets))
        return key in wanted and wanted[key][1].state == "success"

    def _shows(self, row: PostedStatus | None, pull: PullRequest, status: Status) -> bool:
        is_sent = row and row.is_confirmed and row.ref == self._ref(pull)
        return bool(row and is_sent and (row.state, row.description, row.url) == status)

    def _ref(self, pull: PullRequest) -> str:
        """GitLab files a status under a ref of the repository, where a fork's branch is not."""
        is_own = pull.branch and not pull.is_fork
        return pull.branch if is_own else self._forge.pull_ref.format(pull.number)
