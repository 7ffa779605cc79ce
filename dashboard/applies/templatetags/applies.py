"""What the review panel shows of applies. A tag, because the reviews app cannot import this one."""

from typing import Any

import orjson
from django import template

from dashboard.accounts.models import User
from dashboard.applies.services import attempts, why_never_applicable
from dashboard.plans.models import Plan
from dashboard.reviews.standing import Standing
from dashboard.workspaces.access import why_not_allowed

register = template.Library()


@register.inclusion_tag("applies/panel.html")
def apply_panel(plan: Plan, standing: Standing, user: User) -> dict[str, Any]:
    apply, obstacle = attempts(plan).last(), why_never_applicable(plan)
    if plan.workspace and not obstacle:
        obstacle = why_not_allowed(user)
    is_free = apply is None or apply.status in ("failed", "stale")
    return {
        "plan": plan,
        "apply": apply,
        "obstacle": obstacle,
        "may_start": is_free and not obstacle and standing.state == "approved" and user.can_plan,
    }


@register.inclusion_tag("applies/banner.html")
def apply_banner(plan: Plan) -> dict[str, Any]:
    return {"apply": attempts(plan).last()}


@register.filter
def output_text(value: object) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()
