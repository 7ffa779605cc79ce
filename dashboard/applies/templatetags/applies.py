"""Draws a plan's applies. These are tags because the reviews app cannot import this app."""

from typing import Any

import orjson
from django import template

from dashboard.accounts.models import User
from dashboard.applies.services import attempts, why_never_applicable
from dashboard.plans.models import ApplyState, Plan
from dashboard.reviews.standing import Standing
from dashboard.reviews.states import State
from dashboard.workspaces.access import why_not_allowed

register = template.Library()


@register.inclusion_tag("applies/panel.html")
def apply_panel(plan: Plan, standing: Standing, user: User) -> dict[str, Any]:
    obstacle = why_never_applicable(plan)
    if plan.workspace and not obstacle:
        obstacle = why_not_allowed(user)
    is_free = plan.apply_state in ("", ApplyState.FAILED, ApplyState.STALE, ApplyState.PARTLY)
    return {
        "plan": plan,
        "standing": standing,
        "attempts": list(attempts(plan)),
        "obstacle": obstacle,
        "may_start": is_free and not obstacle and standing.state == "approved" and user.can_plan,
    }


@register.inclusion_tag("applies/banner.html")
def apply_banner(plan: Plan, state: State) -> dict[str, Any]:
    """Link to the attempt that explains the state: the last that wrote, or else the last of all."""
    found = list(attempts(plan)) if plan.apply_state else []
    apply = max(reversed(found), key=lambda attempt: attempt.writes > 0, default=None)
    return {"plan": plan, "state": state, "apply": apply}


@register.filter
def output_text(value: object) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()
