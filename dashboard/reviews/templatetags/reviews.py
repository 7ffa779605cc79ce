"""Draws a plan's state and review. These are tags because the plans app cannot import this app."""

from collections.abc import Iterable
from typing import Any

import htpy as h
from django import template
from django.db.models import Count
from django.template.context import RequestContext
from django.utils.safestring import SafeString, mark_safe
from django.utils.text import get_text_list

from dashboard.accounts.access import signed_in
from dashboard.plans.models import ChangeRow, Plan
from dashboard.reviews import policy
from dashboard.reviews.comments import comments_on, discussed_changes, may_set_ticket
from dashboard.reviews.decisions import MERGED
from dashboard.reviews.differences import MOST_SHOWN, Difference
from dashboard.reviews.history import rejections_elsewhere
from dashboard.reviews.revisions import last_seen
from dashboard.reviews.standing import Standing, standing_of, standings
from dashboard.reviews.states import state_of, verdict_of
from diffs.model.review import Level
from diffs.model.wording import count
from diffs.report.html.changes import change_cards, summary
from diffs.report.html.links import WithinFile
from diffs.report.html.overview import Review
from diffs.report.html.side_by_side import Diff
from diffs.report.overview.findings import RISK_TONES

register = template.Library()
register.simple_tag(standing_of, name="review_standing")


@register.simple_tag
def with_standings(plans: list[Plan]) -> list[tuple[Plan, Standing]]:
    found = standings(plans)
    return [(plan, found[plan.pk]) for plan in plans]


@register.inclusion_tag("reviews/badge.html")
def state_badge(plan: Plan, standing: Standing | None = None) -> dict[str, Any]:
    standing = standing or standing_of(plan)
    return {"plan": plan, "standing": standing, "state": state_of(plan, standing)}


@register.filter
def risk_tone(level: Level) -> str:
    return RISK_TONES[level]


@register.filter
def outcome_tone(outcome: str) -> str:
    tones = {"waive": "success", "require": "info", "warn": "warning", "undecided": "warning"}
    return tones.get(outcome, "danger")


@register.filter
def in_words(items: Iterable[object], last_word: str = "and") -> str:
    """Join names as in "bob, cat and dan"."""
    return get_text_list([str(item) for item in items], last_word)


@register.simple_tag
def plan_verdict(review: Review, plan: Plan, standing: Standing) -> SafeString:
    return SafeString(review.verdict(verdict_of(plan, standing)))


@register.inclusion_tag("reviews/banner.html")
def review_banner(plan: Plan, standing: Standing) -> dict[str, Any]:
    later = plan.revisions().filter(pk__gt=plan.pk)
    return {
        "plan": plan,
        "standing": standing,
        "state": state_of(plan, standing),
        "newest": plan.newer_revision() or later.first(),
    }


@register.inclusion_tag("reviews/panel.html", takes_context=True)
def review_panel(context: RequestContext, plan: Plan, standing: Standing) -> dict[str, Any]:
    user, comments = signed_in(context.request), list(comments_on(plan))
    is_closed = standing.state in ("superseded", "rejected") or standing.outdated or plan.applied_at
    return {
        "request": context.request,
        "user": user,
        "plan": plan,
        "standing": standing,
        "is_open": not is_closed,
        "why_not": policy.why_not_reviewer(user, plan),
        "why_not_approve": standing.why_not_approver(user)
        or (standing.denial and "No approval or override lifts a denial.")
        or (plan.closed and MERGED),
        "skips_baseline": policy.skips_target_baseline(plan),
        "waiving_rules": policy.waiving_rules(plan) if policy.is_waived(plan) else [],
        "unused_waiver": _why_not_waived(plan),
        "new_warnings": _new_warnings(plan),
        "has_approved": standing.is_approved_by(user),
        "earlier": last_seen(user, plan),
        "other_rejections": [r for r in rejections_elsewhere(plan) if r != standing.rejection],
        "may_set_ticket": may_set_ticket(user, plan),
        "comments": [comment for comment in comments if not comment.address],
        "discussed": discussed_changes(plan, comments),
    }


def _why_not_waived(plan: Plan) -> str:
    """Explain the plan's note that a rule asks for no approval, where that does not hold."""
    if policy.is_waived(plan) or all(result["outcome"] != "waive" for result in plan.rule_results):
        return ""
    if plan.base_may_hide:
        return (
            "No rule waives this plan: its old version decides which Flux and Argo CD objects "
            "are followed. Plan it without one, or as a pull request."
        )
    return (
        "A rule waives approval only for a plan that was compared with its target's own cluster "
        "or snapshot, with the default options."
    )


def _new_warnings(plan: Plan) -> list[str]:
    """Return the warnings of rules that came after the plan, which its diagnostics lack."""
    is_stale = plan.target and plan.rules != plan.target.rules
    return [r["message"] for r in plan.rule_results if is_stale and r["outcome"] == "warn"]


@register.simple_tag
def comment_counts(plan: Plan) -> dict[str, int]:
    return dict(comments_on(plan).order_by().values_list("address").annotate(Count("pk")))


@register.simple_tag
def change_summary(row: ChangeRow, counts: dict[str, int]) -> SafeString:
    """Draw a card's heading, which shows even when the card is closed."""
    number = counts.get(row.address)
    note = h.span(".badge.info")[count(number, "comment")] if number else None
    return SafeString(summary(row, note))


@register.inclusion_tag("reviews/change_comments.html")
def change_comments(plan: Plan, address: str, counts: dict[str, int]) -> dict[str, Any]:
    return {"plan": plan, "address": address, "count": counts.get(address, 0)}


@register.inclusion_tag("reviews/differences.html")
def difference_list(differences: list[Difference]) -> dict[str, Any]:
    rows = [(found, _drawn(found)) for found in differences[:MOST_SHOWN]]
    return {"rows": rows, "is_cut": len(differences) > MOST_SHOWN}


def _drawn(difference: Difference) -> SafeString:
    """Draw a planned edit as its usual card, and any other difference as a bare diff.

    The renderer escapes what it draws.
    """
    change, headings = difference.change, difference.headings
    if change and headings:
        return mark_safe(Diff(change, WithinFile()).whole(headings=headings))
    return mark_safe(change_cards([change]) if change else "")
