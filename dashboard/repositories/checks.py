"""Decides what a pull request's head does to each target, and submits or closes its plans."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Final

from django.db.models import Q
from django.utils import timezone
from django.utils.text import Truncator

from dashboard.accounts.users import system_user
from dashboard.core.errors import DATABASE_FAULTS, as_service_error
from dashboard.core.jobs.models import Status
from dashboard.plans import services
from dashboard.plans.lifecycle import lock
from dashboard.plans.models import Closed, Plan
from dashboard.plans.requests import GitOrigin, PlanRequest
from dashboard.repositories.errors import RepositoryError
from dashboard.repositories.forges.base import Forge
from dashboard.repositories.inputs import Edit
from dashboard.repositories.mirror import Mirror
from dashboard.repositories.models import Check, PullRequest, PullState, SyncJob
from dashboard.repositories.origins import git_origin
from dashboard.reviews.closing import close_review
from dashboard.targets.models import Target
from diffs.model.errors import InputError

logger = logging.getLogger(__name__)

_FAILED: Final = "failed"
# After this many deaths on one pull request, it fails, so that the others are planned.
_MOST_STARTS: Final = 2


class Examination:
    """Brings the checks of one pull request up to its head, and up to the main branch's.

    `is_recheck` says that only the main branch has moved since the last examination.
    """

    def __init__(
        self,
        job: SyncJob,
        forge: Forge,
        mirror: Mirror,
        pull: PullRequest,
        base: str | None,
        main: str,
        roots: Mapping[Target, Sequence[str]],
        is_recheck: bool,
    ) -> None:
        self._job, self._forge, self._mirror = job, forge, mirror
        self._pull, self._base, self._main = pull, base, main
        self._roots, self._is_recheck = roots, is_recheck

    def run(self) -> None:
        for target in self._roots:
            if self._is_recheck and self._needs_a_push(target):
                continue
            try:
                record = self._examine(target)
            except (RepositoryError, *DATABASE_FAULTS):
                raise
            except Exception as error:  # One pull request must not hold up the others.
                self._fail(target, self._describe(error))
            else:
                self._record(target, record)

    def _needs_a_push(self, target: Target) -> bool:
        """A move of the main branch neither repeats a failure nor brings back an erased plan."""
        is_over = Q(fingerprint=_FAILED) | Q(is_reached=True, plan__erased_at__isnull=False)
        return self._pull.checks.filter(is_over, target=target).exists()

    def _examine(self, target: Target) -> Callable[[Check], None]:
        """Do the slow part outside any transaction, and return what is left to do inside one."""
        if not self._edit.reaches(target):
            return _mark_unreached
        build = self._edit.build(target)
        fingerprint = build.fingerprint()
        check = self._pull.checks.filter(target=target).first()
        if check and check.fingerprint == fingerprint and self._may_keep(check):
            return _keep if self._is_recheck else partial(_add_authors, origin=self._origin)
        # What moved the main branch may be this pull request, squashed a moment ago.
        if self._is_recheck and self._forge.pull(self._pull.number).state != PullState.OPEN:
            return _keep
        request = build.request(self._title, self._origin)

        def submit(check: Check) -> None:
            revision = replace(request, supersedes=check.plan_id)
            _revise(check, services.submit(system_user(), revision), fingerprint)

        return submit

    def _may_keep(self, check: Check) -> bool:
        """Keep a plan and its approvals. A push gives a plan that failed another try, though."""
        has_failed = check.plan and check.plan.status == Status.FAILED
        return not (check.needs_new_plan or (has_failed and check.commit != self._pull.head))

    def _fail(self, target: Target, cause: str) -> None:
        request = PlanRequest([], title=self._title, target=target.name, git=self._origin)

        def record(check: Check) -> None:
            revision = replace(request, supersedes=check.plan_id)
            _revise(check, services.submit_failure(system_user(), revision, cause), _FAILED)

        self._save(target, record)

    def _record(self, target: Target, record: Callable[[Check], None]) -> None:
        try:
            self._save(target, record)
        except InputError as error:  # The upload passed a limit.
            self._fail(target, str(error))

    def _save(self, target: Target, record: Callable[[Check], None]) -> None:
        with self._job.holding():
            checks = self._pull.checks.select_for_update()
            check = checks.filter(target=target).first() or Check(pull=self._pull, target=target)
            if check.plan_id:
                lock(check.plan_id)  # Before the audit log is locked.
            record(check)
            check.commit = self._pull.head
            check.save()

    @property
    def _title(self) -> str:
        return Truncator(" ".join(self._pull.title.split())).chars(200)[:200] or str(self._pull)

    def _describe(self, error: Exception) -> str:
        if refusal := as_service_error(error):
            return refusal.message
        logger.error("Building %s crashed", self._pull, exc_info=error)
        return (
            f"topoplan hit an internal error ({type(error).__name__}). "
            f"The worker's log has the details under {self._pull}."
        )

    @cached_property
    def _edit(self) -> Edit:
        pull, repository = self._pull, self._pull.repository
        if pull.unfinished_starts > _MOST_STARTS:
            raise InputError(
                "The worker stopped twice while it built this pull request, perhaps for lack of "
                "time or memory (TOPOPLAN_JOB_SECONDS, TOPOPLAN_JOB_MEMORY_MB)."
            )
        if self._base is None:
            raise InputError(f"The pull request shares no history with {repository.branch}.")
        new, old = map(self._mirror.snapshot, (pull.head, self._base))
        main = None if self._main == self._base else self._mirror.snapshot(self._main)
        return Edit(repository.url, self._roots, new, old, main)

    @cached_property
    def _origin(self) -> GitOrigin:
        pull = self._pull
        authors = {pull.author, *self._mirror.authors(self._base, pull.head)}
        authors |= self._forge.commit_authors(pull.number) if self._base else set()
        return git_origin(
            pull.repository, pull.head, self._base, branch=pull.branch, authors=authors, pull=pull
        )


def _keep(_: Check) -> None:
    """Leave the check as it is."""


def _mark_unreached(check: Check) -> None:
    close_review(check.plan, Closed.REPLACED)
    check.is_reached, check.fingerprint = False, ""


def _revise(check: Check, plan: Plan, fingerprint: str) -> None:
    # Even if the revision fails, nobody should approve what the pull request no longer holds.
    close_review(check.plan, Closed.REPLACED)
    check.is_reached, check.plan, check.fingerprint = True, plan, fingerprint


def _add_authors(check: Check, origin: GitOrigin) -> None:
    """Bar the authors of later commits from now on. An approval that they gave before stands."""
    if check.plan:
        authors = dict.fromkeys(origin.authors, timezone.now().isoformat()) | check.plan.git_authors
        Plan.objects.filter(pk=check.plan.pk).update(git_authors=authors)
