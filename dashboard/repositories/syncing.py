"""Reads a repository's pull requests from its forge, fetches what is new, and has it planned."""

import hmac
import time
from contextlib import suppress
from functools import partial
from typing import Final

from django.utils import timezone

from dashboard.core.crypto import derive_key
from dashboard.plans.models import Closed
from dashboard.repositories import scheduling
from dashboard.repositories.branches import main_commit, no_main_branch
from dashboard.repositories.checks import Examination
from dashboard.repositories.errors import (
    MissingError,
    OversizedError,
    RateLimitError,
    RepositoryError,
)
from dashboard.repositories.forges import forge_of
from dashboard.repositories.forges.base import Pull
from dashboard.repositories.inputs import find_roots
from dashboard.repositories.mirror import Mirror
from dashboard.repositories.models import PullRequest, PullState, ReportJob, SyncJob
from dashboard.reviews.closing import close_review
from diffs.model.errors import InputError

# The job then goes to the back of the queue, so that it stays within its time limit.
_TURN_SECONDS: Final = 60
_FAULTS_OF_AN_OUTAGE: Final = 3
_OVERSIZED_PAUSE: Final = 3600
_FORCE_PUSHED: Final = "Its branch was force-pushed, so it was compared with the main branch anew."
_BRANCH_DELETED: Final = "Its branch was deleted."
_NOT_FETCHED: Final = "The forge does not serve its latest commit yet; topoplan will try again."


def run(job: SyncJob) -> None:
    scheduling.run(job, partial(_sync, job))


def on_failure(job: SyncJob) -> None:
    job.repository.store(sync_problem=job.error)


def _sync(job: SyncJob) -> float | None:
    repository = job.repository
    try:
        with Mirror(repository) as mirror:
            is_complete = _Sync(job, mirror).run()
    except RateLimitError:
        raise
    except RepositoryError as error:
        repository.store(sync_problem=error.message)
        if isinstance(error, OversizedError):
            scheduling.poll_in(repository, _OVERSIZED_PAUSE)
        return None
    repository.store(sync_problem="", synced_at=timezone.now())
    return None if is_complete else 0


class _Sync:
    def __init__(self, job: SyncJob, mirror: Mirror) -> None:
        self._job, self._mirror, self._repository = job, mirror, job.repository
        self._forge, self._roots = forge_of(job.repository), job.repository.roots_by_target()

    def run(self) -> bool:
        """Return False if pull requests are left for another turn."""
        repository, mirror = self._repository, self._mirror
        self._read_pulls()
        plannable = self._open_pulls()
        # A success on a former head must end now, and the forge has just proved to be up.
        scheduling.wake(ReportJob, repository.pk, at_once=True)
        if (main := self._forge.branch_head(repository.branch)) is None:
            raise no_main_branch(repository)
        pulls = [pull for pull in plannable if self._is_due(pull, main)]
        # A new push does not wait while the others are compared with a main branch that moved.
        pulls.sort(key=lambda pull: (pull.unfinished_starts, self._has_checks(pull)))
        if not pulls and main == repository.commit:
            return True
        missing = [pull.number for pull in pulls if not mirror.has(pull.head)]
        if missing or mirror.branch(repository.branch) != main:
            mirror.fetch(missing)
        main, deadline = main_commit(repository, mirror), time.monotonic() + _TURN_SECONDS
        faults: list[RepositoryError] = []
        for pull in pulls:
            if time.monotonic() > deadline and not faults:
                return False
            try:
                self._examine(pull, main)
            except RepositoryError as error:  # It may concern this pull request alone.
                faults.append(error)
                if isinstance(error, RateLimitError) or len(faults) == _FAULTS_OF_AN_OUTAGE:
                    raise
        if faults:
            raise faults[0]
        if main != repository.commit:
            self._note_main_branch(main)
        return True

    def _read_pulls(self) -> None:
        known = {pull.number: pull for pull in self._repository.pulls.filter(state=PullState.OPEN)}
        listed = {pull.number: pull for pull in self._forge.open_pulls()}
        # A list can shift between its pages, so absence from it proves nothing.
        for number in known.keys() - listed.keys():
            try:
                listed[number] = self._forge.pull(number)
            except MissingError:
                self._end(known[number], PullState.CLOSED, "The forge no longer has it.")
        for number, found in sorted(listed.items()):
            is_for_main = found.base_branch == self._repository.branch
            if found.state == PullState.OPEN and is_for_main and found.head:
                self._record_open(found, known.get(number))
            elif pull := known.get(number):
                self._record_ended(found, pull)

    def _record_open(self, found: Pull, pull: PullRequest | None) -> None:
        fields = {name: getattr(found, name) for name in ("title", "author", "branch", "head")}
        # After a change of address, the number can be that of another pull request.
        if found.is_fork and found.branch:
            fields["is_fork"] = True
        if pull is None:
            fields |= {"state": PullState.OPEN, "ended_at": None, "note": ""}
            self._repository.pulls.update_or_create(
                number=found.number,
                defaults=fields,
                create_defaults=fields | {"is_fork": found.is_fork},
            )
        elif any(getattr(pull, name) != value for name, value in fields.items()):
            pull.store(**fields, note=pull.note if found.branch else _BRANCH_DELETED)

    def _record_ended(self, found: Pull, pull: PullRequest) -> None:
        if found.state == PullState.MERGED and found.base_branch == self._repository.branch:
            pull.head, pull.merged_by = found.head or pull.head, found.merged_by
            pull.ended_at = found.ended_at
            self._end(pull, PullState.MERGED, "")
        elif found.base_branch != self._repository.branch:
            self._end(pull, PullState.CLOSED, f"It now goes into {found.base_branch}.")
        else:
            exists = pull.is_fork or (found.branch and self._forge.branch_head(found.branch))
            self._end(pull, PullState.CLOSED, "" if exists else _BRANCH_DELETED)

    def _end(self, pull: PullRequest, state: PullState, note: str) -> None:
        for check in pull.checks.select_related("plan__target"):
            why = Closed.CLOSED if state == PullState.CLOSED else Closed.MERGED
            # A last push may have been merged before it was planned.
            close_review(check.plan, why if check.commit == pull.head else Closed.REPLACED)
        facts = {"head": pull.head, "merged_by": pull.merged_by, "note": note}
        pull.store(state=state, ended_at=pull.ended_at or timezone.now(), **facts)

    def _open_pulls(self) -> list[PullRequest]:
        """Return the pull requests to plan, and drop the checks that no longer apply."""
        pulls = self._repository.pulls.filter(state=PullState.OPEN)
        found = list(pulls.prefetch_related("checks__plan").order_by("unfinished_starts", "number"))
        mapped = {target.pk for target in self._roots}
        for pull in found:
            for check in pull.checks.all():
                if pull.is_held or check.target_id not in mapped:
                    close_review(check.plan, Closed.DISCONNECTED)
                    check.delete()
        return [pull for pull in found if mapped and not pull.is_held]

    def _is_due(self, pull: PullRequest, main: str) -> bool:
        return pull.seen != self._key(pull, main) or not self._has_checks(pull)

    def _has_checks(self, pull: PullRequest) -> bool:
        checks = (check for check in pull.checks.all() if check.commit == pull.head)
        ready = {check.target_id for check in checks if not check.needs_new_plan}
        return ready >= {target.pk for target in self._roots}

    def _examine(self, pull: PullRequest, main: str) -> None:
        mirror = self._mirror
        if not mirror.has(pull.head):
            if pull.note != _NOT_FETCHED:
                pull.store(note=_NOT_FETCHED)
                scheduling.poll_in(self._repository, 5)
            return
        base = mirror.merge_base(main, pull.head)
        # If the main branch holds the head, the pull request was merged a moment ago.
        if not (base == pull.head and self._has_checks(pull)):
            before = {check.commit for check in pull.checks.all()} - {pull.head, ""}
            if before or pull.note == _NOT_FETCHED:
                is_forced = any(mirror.was_rewritten(old, pull.head) for old in before)
                pull.store(note=_FORCE_PUSHED if is_forced else "")
            self._run_examination(pull, base, main)
        keys = {"seen": self._key(pull, main), "examined": self._key(pull, base)}
        pull.store(**keys, unfinished_starts=0)

    def _run_examination(self, pull: PullRequest, base: str | None, main: str) -> None:
        is_recheck = pull.examined == self._key(pull, base) and self._has_checks(pull)
        parts = self._job, self._forge, self._mirror
        pull.store(unfinished_starts=pull.unfinished_starts + 1)
        try:
            Examination(*parts, pull, base, main, self._roots, is_recheck).run()
        except RepositoryError:  # The forge's fault, not the pull request's.
            pull.store(unfinished_starts=pull.unfinished_starts - 1)
            raise
        scheduling.wake(ReportJob, self._repository.pk, at_once=True)

    def _key(self, pull: PullRequest, commit: str | None) -> str:
        targets = [(t.pk, t.source, str(t.server_changed_at), r) for t, r in self._roots.items()]
        text = ascii([pull.head, commit, self._repository.url, targets])
        # With the digest key, so that rotating it replaces the plans that it makes unusable.
        return hmac.digest(derive_key("pull requests"), text.encode(), "sha256").hex()

    def _note_main_branch(self, main: str) -> None:
        repository = self._repository
        if self._mirror.was_rewritten(repository.commit, main):
            repository.store(rewritten_at=timezone.now())
        repository.store(commit=main)
        with suppress(InputError):  # The roots are only suggestions.
            roots = find_roots(repository.url, self._mirror.snapshot(main))
            repository.store(found_roots=roots)
