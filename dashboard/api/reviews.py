"""Reviews, comments and revisions of a plan."""

from datetime import datetime
from typing import Any, Literal

from ninja import Field, Query, Router, Schema

from dashboard.api.auth import ApiRequest
from dashboard.api.listing import Body, Listing, Paging
from dashboard.core.web import public_url
from dashboard.plans.services import get_plan
from dashboard.reviews import comments, decisions
from dashboard.reviews.differences import MOST_SHOWN, Kind
from dashboard.reviews.listing import awaiting_review
from dashboard.reviews.models import Comment, Decision, Review
from dashboard.reviews.revisions import compare_revisions
from dashboard.reviews.standing import ReviewState, standing_of

router = Router(tags=["reviews"])


class NewReview(Body):
    decision: Literal["approve", "reject"]
    digest: str
    comment: str | None = Field(None, description="Required to reject.")
    accept_unknown: bool = False


class NewOverride(Body):
    digest: str
    reason: str
    accept_unknown: bool = False


class ReviewOut(Schema):
    id: int
    reviewer: str = Field(alias="reviewer.username")
    decision: Decision
    digest: str
    comment: str
    accept_unknown: bool
    created_at: datetime


class DecidedOut(ReviewOut):
    review_state: ReviewState

    @staticmethod
    def resolve_review_state(review: Review) -> ReviewState:
        return standing_of(review.plan).state


class NewComment(Body):
    text: str
    address: str = Field("", description="A change's address. Empty for the plan as a whole.")


class CommentOut(Schema):
    id: int
    plan: int = Field(alias="plan_id")
    author: str = Field(alias="author.username")
    address: str
    text: str
    created_at: datetime


class Ticket(Body):
    ticket: str


class DifferenceOut(Schema):
    address: str
    sentence: str
    kind: Kind = "edit"
    change: dict[str, Any] | None


class RevisionOut(Schema):
    compared_with: int
    differences: list[DifferenceOut]
    truncated: bool


class WaitingOut(Schema):
    id: int
    title: str
    url: str
    digest: str


@router.get("/reviews/awaiting", response=Listing[WaitingOut])
def list_awaiting(request: ApiRequest, paging: Query[Paging]) -> dict[str, Any]:
    """The plans of the last 30 days that wait for your review, newest first."""
    page = awaiting_review(request.auth, paging.cursor, paging.limit)
    items = [
        WaitingOut(
            id=p.pk, title=p.title, digest=p.digest, url=public_url(p.get_absolute_url(), request)
        )
        for p in page.items
    ]
    return {"items": items, "next": page.next_url(request)}


@router.get("/plans/{int:plan_id}/reviews", response=Listing[ReviewOut])
def list_reviews(request: ApiRequest, plan_id: int, paging: Query[Paging]) -> dict[str, Any]:
    return paging.of(request, get_plan(request.auth, plan_id).reviews.select_related("reviewer"))


@router.post("/plans/{int:plan_id}/reviews", response={201: DecidedOut})
def create_review(request: ApiRequest, plan_id: int, body: NewReview) -> Review:
    """403 for anyone who submitted the content; 409 for another digest."""
    return decisions.decide(
        request.auth,
        get_plan(request.auth, plan_id),
        Decision(body.decision),
        digest=body.digest,
        comment=body.comment or "",
        accept_unknown=body.accept_unknown,
    )


@router.post("/plans/{int:plan_id}/override", response={201: DecidedOut})
def override(request: ApiRequest, plan_id: int, body: NewOverride) -> Review:
    """An admin lets the plan through without its approvals. It stays marked."""
    return decisions.decide(
        request.auth,
        get_plan(request.auth, plan_id),
        Decision.OVERRIDE,
        digest=body.digest,
        comment=body.reason,
        accept_unknown=body.accept_unknown,
    )


@router.get("/plans/{int:plan_id}/comments", response=Listing[CommentOut])
def list_comments(request: ApiRequest, plan_id: int, paging: Query[Paging]) -> dict[str, Any]:
    """Also those on earlier revisions and on other plans of the same input."""
    return paging.of(request, comments.comments_on(get_plan(request.auth, plan_id)))


@router.post("/plans/{int:plan_id}/comments", response={201: CommentOut})
def create_comment(request: ApiRequest, plan_id: int, body: NewComment) -> Comment:
    plan = get_plan(request.auth, plan_id)
    return comments.add_comment(request.auth, plan, body.text, body.address)


@router.put("/plans/{int:plan_id}/ticket", response={204: None})
def set_ticket(request: ApiRequest, plan_id: int, body: Ticket) -> None:
    comments.set_ticket(request.auth, get_plan(request.auth, plan_id), body.ticket)


@router.get("/plans/{int:plan_id}/revision", response=RevisionOut)
def get_revision(request: ApiRequest, plan_id: int) -> dict[str, Any]:
    """What differs from the last revision that you reviewed, or else from the previous one."""
    earlier, found = compare_revisions(request.auth, get_plan(request.auth, plan_id))
    shown = [difference.to_json() for difference in found[:MOST_SHOWN]]
    return {"compared_with": earlier.pk, "differences": shown, "truncated": len(found) > MOST_SHOWN}
