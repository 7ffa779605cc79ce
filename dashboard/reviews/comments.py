"""Adds and lists the comments on a plan and its changes, and sets the link to its ticket."""

from django.db import transaction
from django.db.models import QuerySet

from dashboard.accounts.access import require_role
from dashboard.accounts.models import Role, User
from dashboard.core.errors import ConflictError, ForbiddenError, InvalidError
from dashboard.plans.lifecycle import lock, log
from dashboard.plans.models import ChangeRow, Plan
from dashboard.plans.services import checked_ticket, find_changes, require_not_erased
from dashboard.reviews.decisions import clean_text
from dashboard.reviews.history import related
from dashboard.reviews.models import Comment


def comments_on(plan: Plan) -> QuerySet[Comment]:
    """Return the comments on the plan, its earlier revisions and other plans of its input."""
    return Comment.objects.filter(plan__in=related(plan)).select_related("author")


def discussed_changes(plan: Plan, comments: list[Comment]) -> list[tuple[str, int]]:
    """Return each address that has comments, with the number of a plan that has such a change."""
    found = {comment.address: comment.plan_id for comment in comments if comment.address}
    here = plan.changes.filter(address_key__in=[ChangeRow.key_of(each) for each in found])
    return list((found | dict(here.values_list("address", "plan"))).items())


def add_comment(user: User, plan: Plan, text: str, address: str = "") -> Comment:
    require_role(user, Role.PLANNER)
    if not plan.is_for_review:
        raise ConflictError("A drift check takes no comments, since the next check replaces it.")
    if not (text := clean_text(text)):
        raise InvalidError("Write something first.", field="text")
    if address and not find_changes(plan, address=address).exists():
        raise InvalidError("The plan has no change at that address.", field="address")
    with transaction.atomic():
        lock(plan.pk)
        plan.refresh_from_db(fields=["erased_at", "erasure"])
        require_not_erased(plan)
        comment = Comment.objects.create(plan=plan, author=user, address=address, text=text)
        # The text may quote a secret, and an audit entry can never be erased.
        log(user.username, "comment.added", plan, comment=comment.pk)
    return comment


def may_set_ticket(user: User, plan: Plan) -> bool:
    return user.can_approve or (user.can_plan and user.pk == plan.author_id)


@transaction.atomic
def set_ticket(user: User, plan: Plan, url: str) -> None:
    if not may_set_ticket(user, plan):
        raise ForbiddenError("Only the plan's author and approvers can set its ticket.")
    before, plan.ticket = plan.ticket, checked_ticket(url.strip())
    if plan.ticket != before:
        plan.save(update_fields=["ticket"])
        log(user.username, "plan.ticket-set", plan, ticket=[before, plan.ticket])
