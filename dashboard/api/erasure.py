"""Erasing the content of a plan."""

from ninja import Field, Router, Schema

from dashboard.api.auth import ApiRequest
from dashboard.api.listing import Body
from dashboard.erasure import services
from dashboard.plans.services import get_plan

router = Router(tags=["plans"])


class NewErasure(Body):
    reason: str = Field(description="It stays in the audit log, so do not quote the secret.")


class ErasureOut(Schema):
    other_plans: list[int] = Field(
        description="Its revisions and other plans of its input, which may hold the same content."
    )


@router.post("/plans/{int:plan_id}/erase", response=ErasureOut)
def erase_plan(request: ApiRequest, plan_id: int, body: NewErasure) -> dict[str, list[int]]:
    """For admins. It cannot be undone. 409 while the plan is being applied."""
    plan = get_plan(request.auth, plan_id)
    services.erase(request.auth, plan, body.reason)
    others = services.plans_that_may_share_content(plan)
    return {"other_plans": list(others.values_list("pk", flat=True))}
