"""What the plan pages show of a review. Tags, because the plans app cannot import this one."""

from typing import Any

from django import template
from django.db.models import Count
from django.template.context import RequestContext
from django.utils.safestring import SafeString, mark_safe

from dashboard.accounts.access import signed_in
from dashboard.plans.models import Plan
from dashboard.reviews import policy
from dashboard.reviews.comments import comments_on, may_set_ticket
from dashboard.reviews.differences import MOST_SHOWN, Difference
from dashboard.reviews.revisions import last_seen
from dashboard.reviews.standing import OLD_KEY, Standing, standing_of, standings
from diffs.report.html.changes import change_cards

register = template.Library()
register.simple_tag(standings, name="review_states")


@register.inclusion_tag("reviews/badge.html")
def review_badge(plan: Plan, states: dict[int, Standing] | None = None) -> dict[str, Any]:
    return {"plan": plan, "standing": states[plan.pk] if states else standing_of(plan)}


@register.inclusion_tag("reviews/banner.html")
def review_banner(plan: Plan) -> dict[str, Any]:
    newer = plan.newer_revision() if plan.superseded_by else None
    has_old_key = not plan.applied_at and standing_of(plan).outdated == OLD_KEY
    return {"plan": plan, "newer": newer, "has_old_key": has_old_key}


@register.inclusion_tag("reviews/panel.html", takes_context=True)
def review_panel(context: RequestContext, plan: Plan) -> dict[str, Any]:
    user, standing = signed_in(context.request), standing_of(plan)
    comments = list(comments_on(plan))
    return {
        "request": context.request,
        "user": user,
        "plan": plan,
        "standing": standing,
        "is_open": standing.state not in ("superseded", "rejected") and not plan.applied_at,
        "why_not": policy.why_not_reviewer(user, plan),
        "skips_baseline": policy.skips_target_baseline(plan),
        "has_approved": standing.is_approved_by(user),
        "earlier": last_seen(user, plan),
        "may_set_ticket": may_set_ticket(user, plan),
        "comments": [comment for comment in comments if not comment.address],
        "discussed": list(dict.fromkeys(c.address for c in comments if c.address)),
    }


@register.simple_tag
def comment_counts(plan: Plan) -> dict[str, int]:
    return dict(plan.comments.order_by().values_list("address").annotate(Count("pk")))


@register.inclusion_tag("reviews/change_comments.html")
def change_comments(plan: Plan, address: str, counts: dict[str, int]) -> dict[str, Any]:
    return {"plan": plan, "address": address, "count": counts.get(address, 0)}


@register.inclusion_tag("reviews/differences.html")
def difference_list(differences: list[Difference]) -> dict[str, Any]:
    rows = [(found, _card(found)) for found in differences[:MOST_SHOWN]]
    return {"rows": rows, "is_cut": len(differences) > MOST_SHOWN}


def _card(difference: Difference) -> SafeString:
    """The renderer escapes what it draws."""
    return mark_safe(change_cards([difference.change]) if difference.change else "")
