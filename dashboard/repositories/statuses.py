"""Works out what each commit status should be. It is always derived from the plan's standing."""

from collections.abc import Iterable, Sequence
from typing import Final, NamedTuple

from django.db.models import Prefetch, QuerySet
from django.utils.text import Truncator

from dashboard.core.jobs.models import Status as JobStatus
from dashboard.core.web import public_url
from dashboard.plans.models import Plan
from dashboard.repositories.forges.base import Status
from dashboard.repositories.models import Check, PullRequest, PullState, Repository
from dashboard.reviews.standing import Standing, standings
from dashboard.targets.models import Target
from diffs.model.wording import count, some_of

WITHDRAWN: Final = Status("withdrawn", "This commit is no longer the one under review.")
_UNREACHED: Final = Status("success", "The pull request does not reach this target.")
_HELD: Final = Status("pending", "Not planned: an admin has not allowed pull requests from forks.")
_WORST_FIRST: Final = ("failure", "pending", "success")
_LONGEST_DESCRIPTION: Final = 140  # GitHub's limit.


class Verdict(NamedTuple):
    """Says what one pull request's head means for one target."""

    target: Target
    status: Status
    plan: Plan | None = None

    @property
    def context(self) -> str:
        return f"topoplan/{self.target.name}"

    @property
    def is_limited(self) -> bool:
        return bool(self.target.visible_to.all())


def open_pulls(repository: Repository) -> QuerySet[PullRequest]:
    checks = Prefetch("checks", Check.objects.select_related("plan__target"))
    return repository.pulls.filter(state=PullState.OPEN).prefetch_related(checks).order_by("number")


def mapped_targets(repository: Repository) -> list[Target]:
    targets = Target.objects.filter(pk__in=repository.mappings.values("target"))
    return list(targets.prefetch_related("visible_to"))


def verdicts(
    pulls: Iterable[PullRequest], targets: Sequence[Target]
) -> dict[PullRequest, list[Verdict]]:
    """Return each pull request's verdicts. A target has none until the head has been examined."""
    checks = {
        pull: {c.target_id: c for c in pull.checks.all() if c.commit == pull.head} for pull in pulls
    }
    plans = [c.plan for own in checks.values() for c in own.values() if c.is_reached and c.plan]
    found = standings(plans) if plans else {}

    def verdict(pull: PullRequest, target: Target) -> Verdict | None:
        check = checks[pull].get(target.pk)
        if pull.is_held:
            return Verdict(target, _HELD)
        if check is None or check.needs_new_plan:
            return None
        if not (check.is_reached and check.plan):
            return Verdict(target, _UNREACHED)
        status = _status(check.plan, found[check.plan.pk], bool(target.visible_to.all()))
        text = Truncator(status.description).chars(_LONGEST_DESCRIPTION)
        url = public_url(check.plan.get_absolute_url())
        return Verdict(target, Status(status.state, text, url), check.plan)

    return {pull: [v for t in targets if (v := verdict(pull, t))] for pull in checks}


def by_commit(
    found: dict[PullRequest, list[Verdict]],
) -> dict[tuple[str, str], tuple[PullRequest, Status]]:
    """Key the statuses by commit and context. Pull requests can share a head: the worst counts."""
    rows = [(pull, verdict) for pull, own in found.items() for verdict in own]
    # Anybody can open a fork's pull request with another's commit, and must not hold that one up.
    rows.sort(key=lambda row: (row[0].is_held, _WORST_FIRST.index(row[1].status.state)))
    return {(pull.head, v.context): (pull, v.status) for pull, v in reversed(rows)}


def _status(plan: Plan, standing: Standing, is_limited: bool) -> Status:
    """Say nothing of the plan's content: a status cannot be erased, and has no audience."""

    def by(names: Sequence[object]) -> str:
        return "" if is_limited else f" by {some_of(list(map(str, names)))}"

    if plan.status != JobStatus.DONE:
        is_failed = plan.status == JobStatus.FAILED
        failure = Status("failure", "No plan could be made.")
        return failure if is_failed else Status("pending", "Waiting for the plan and its review.")
    if standing.state == "rejected" and standing.rejection:
        return Status("failure", f"Rejected{by([standing.rejection.reviewer])}.")
    if plan.erased_at:
        return Status("failure", "The plan was erased. Push a correction, or plan again.")
    if standing.denial:
        return Status("failure", "Blocked: one of the target's rules denies the plan.")
    if plan.has_errors:
        return Status("failure", "Blocked: the plan has errors.")
    if standing.state == "approved":
        if standing.basis == "override":
            return Status("success", "Let through by an admin's emergency override.")
        is_waived = standing.basis == "waiver"
        text = "No approval needed." if is_waived else f"Approved{by(standing.approvers)}."
        return Status("success", text)
    if plan.has_unknowns:
        return Status("failure", "Blocked until reviewers accept the parts that are not known.")
    if standing.is_rechecking:
        return Status("pending", "The plan is being checked against the target's new rules.")
    if standing.outdated or standing.state == "superseded" or not standing.required:
        return Status("pending", "The plan is out of date. Plan again.")
    expired = "The approval expired. " if standing.state == "expired" else ""
    more = "more " if standing.approvals else ""
    groups = some_of(list(standing.missing_groups))
    waits = f" Waits for {groups}." if groups and not is_limited else ""
    return Status("pending", f"{expired}Needs {count(standing.missing, f'{more}approval')}.{waits}")
