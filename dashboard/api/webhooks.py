"""Webhooks. Every route here is for admins."""

from datetime import datetime
from typing import Any
from uuid import UUID

from ninja import Field, Query, Router, Schema

from dashboard.api.auth import ApiRequest
from dashboard.api.listing import Body, Listing, Paging
from dashboard.webhooks import services
from dashboard.webhooks.models import Delivery, Event, Webhook

router = Router(tags=["webhooks"])


class NewWebhook(Body):
    url: str
    events: list[Event] = list(Event)
    target: str | None = Field(None, description="Null for every plan.")
    name: str = ""
    text_only: bool = Field(False, description="Send a body with only `text`.")


class WebhookOut(Schema):
    id: int
    name: str
    origin: str
    text_only: bool
    events: list[Event]
    target: str | None

    @staticmethod
    def resolve_name(hook: Webhook) -> str:
        return str(hook)

    @staticmethod
    def resolve_target(hook: Webhook) -> str | None:
        return hook.target.name if hook.target else None


class CreatedWebhook(Schema):
    id: int
    secret: str


class DeliveryOut(Schema):
    message_id: UUID
    event: str
    status: str
    attempts: int
    error: str
    created_at: datetime
    webhook_id: int
    plan_id: int | None

    @staticmethod
    def resolve_plan_id(delivery: Delivery) -> int | None:
        return delivery.plan["id"] if delivery.plan else None


@router.get("/webhooks", response=Listing[WebhookOut])
def list_webhooks(request: ApiRequest, paging: Query[Paging]) -> dict[str, Any]:
    return paging.of(request, services.list_webhooks(request.auth))


@router.post("/webhooks", response={201: CreatedWebhook})
def create_webhook(request: ApiRequest, body: NewWebhook) -> CreatedWebhook:
    hook, secret = services.create_webhook(request.auth, **body.model_dump())
    return CreatedWebhook(id=hook.pk, secret=secret)


@router.delete("/webhooks/{int:webhook_id}", response={204: None})
def delete_webhook(request: ApiRequest, webhook_id: int) -> None:
    services.delete_webhook(request.auth, webhook_id)


@router.post("/webhooks/{int:webhook_id}/test", response={204: None})
def send_test(request: ApiRequest, webhook_id: int) -> None:
    services.send_test(request.auth, webhook_id)


@router.get("/webhooks/{int:webhook_id}/deliveries", response=Listing[DeliveryOut])
def list_deliveries(request: ApiRequest, webhook_id: int, paging: Query[Paging]) -> dict[str, Any]:
    hook = services.get_webhook(request.auth, webhook_id)
    return paging.of(request, services.list_deliveries(request.auth).filter(webhook=hook), "-pk")
