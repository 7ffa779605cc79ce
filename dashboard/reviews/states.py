"""Gives each plan the one state that lists, pages, exports, webhooks and the REST API show.

The state joins three things: whether the plan has been made, its review, and its applies.
"""

from enum import StrEnum
from typing import Final

from dashboard.core.jobs.models import Status
from dashboard.plans.models import ApplyState, Closed, Plan
from dashboard.reviews.standing import Standing


class State(StrEnum):
    PLANNING = "planning"
    FAILED = "failed"
    PENDING = "pending"
    EXPIRED = "expired"
    OUTDATED = "outdated"
    ERASED = "erased"
    APPROVED = "approved"
    REJECTED = "rejected"
    DENIED = "denied"
    SUPERSEDED = "superseded"
    MERGED = "merged"
    CLOSED = "closed"
    DRIFT_CHECK = "drift-check"
    APPLYING = ApplyState.APPLYING.value
    APPLIED = ApplyState.APPLIED.value
    DIFFERS = ApplyState.DIFFERS.value
    MANIFESTS_ONLY = ApplyState.MANIFESTS_ONLY.value
    PARTLY_APPLIED = ApplyState.PARTLY.value
    STALE = ApplyState.STALE.value
    APPLY_FAILED = ApplyState.FAILED.value

    @property
    def label(self) -> str:
        return _LOOKS[self][0]

    @property
    def tone(self) -> str:
        return _LOOKS[self][1]

    @property
    def verdict(self) -> tuple[str, str] | None:
        """Return the tone and the words that a plan in this state leads with, if any."""
        words = _LOOKS[self][2]
        return (self.tone, words) if words else None


_LOOKS: Final = {
    State.PLANNING: ("Planning", "info", ""),
    State.FAILED: ("Failed", "danger", ""),
    State.PENDING: ("Needs review", "info", ""),
    State.EXPIRED: ("Approval expired", "warning", ""),
    State.OUTDATED: ("Outdated", "warning", "! Outdated: it must be planned again"),
    State.ERASED: ("Erased", "neutral", ""),
    State.APPROVED: ("Approved", "success", ""),
    State.REJECTED: ("Rejected", "danger", "✕ Rejected: this plan will not be applied"),
    State.DENIED: ("Denied by a rule", "danger", "✕ Denied by a rule: it will not be applied"),
    State.DRIFT_CHECK: ("Drift check", "neutral", ""),
    State.SUPERSEDED: ("Superseded", "neutral", "Superseded by a newer revision"),
    State.MERGED: ("Merged", "neutral", "Merged"),
    State.CLOSED: ("Closed", "neutral", "Closed: it will not be merged as it is"),
    State.APPLYING: ("Being applied", "info", "Being applied"),
    State.APPLIED: ("Applied", "success", "✓ Applied"),
    State.DIFFERS: ("Applied, but differs", "warning", "! Applied, but differs from this plan"),
    State.MANIFESTS_ONLY: ("Manifests only", "warning", "! Only the manifests were applied"),
    State.PARTLY_APPLIED: ("Partly applied", "danger", "✕ Partly applied: an apply failed halfway"),
    State.STALE: ("Stale", "warning", "! Stale: this is no longer what would happen"),
    State.APPLY_FAILED: ("Apply failed", "danger", "✕ The apply failed"),
}


def state_of(plan: Plan, standing: Standing) -> State:
    """Return the plan's state. What was written to the cluster outranks the review."""
    if plan.status != Status.DONE:
        return State.FAILED if plan.status == Status.FAILED else State.PLANNING
    if not plan.is_for_review:
        return State.DRIFT_CHECK
    if plan.apply_state not in ("", ApplyState.STALE, ApplyState.FAILED):
        return State(plan.apply_state)
    ended = State.MERGED if plan.closed == Closed.MERGED else State.CLOSED
    if standing.outdated:
        return State.ERASED if plan.erased_at else ended if plan.closed else State.OUTDATED
    if standing.denial:
        return State.DENIED
    if plan.apply_state == ApplyState.STALE and standing.state in ("approved", "expired"):
        return State.STALE  # It needs a new plan, not a new approval.
    if plan.apply_state and standing.state == "approved":
        return State.APPLY_FAILED
    return ended if plan.closed and standing.state == "approved" else State(standing.state)


def verdict_of(plan: Plan, standing: Standing) -> tuple[str, str] | None:
    """Return the tone and the words that replace the engine's verdict, or None to keep that."""
    verdict = state_of(plan, standing).verdict
    if verdict is None and standing.rejection and not plan.blocked:
        return "warning", "! The same input was rejected before"
    if verdict is None and plan.git.get("caveats") and not plan.blocked:
        return "warning", "? This plan may not show everything that changes"
    return verdict


def needs_review(plan: Plan, standing: Standing) -> bool:
    """Tell whether the plan waits for reviewers. An expired waiver waits for a new plan instead."""
    is_open = state_of(plan, standing) in (State.PENDING, State.EXPIRED)
    return is_open and standing.required > 0 and not standing.is_rechecking
