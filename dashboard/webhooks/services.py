"""Managing webhooks, and queueing messages for them."""

import base64
import re
import secrets
from collections.abc import Collection
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

import orjson
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from dashboard.accounts.access import require_role
from dashboard.accounts.models import Role, User
from dashboard.audit.log import record
from dashboard.core.crypto import encrypt
from dashboard.core.errors import ConflictError, InvalidError, NotFoundError
from dashboard.core.fields import storable
from dashboard.core.validation import save_valid
from dashboard.targets.models import Target
from dashboard.targets.visibility import get_target
from dashboard.webhooks.chat_text import chat_text
from dashboard.webhooks.models import Delivery, Event, Webhook

_KEPT_FOR = timedelta(days=30)


def announce(event: Event, target: Target | None, data: dict[str, Any]) -> None:
    """Call it in the transaction of the act, so that both happen or neither does."""
    hooks = Webhook.objects.filter(Q(target=None) | Q(target=target))
    _queue([hook for hook in hooks if event in hook.events], event.value, data)


def list_webhooks(actor: User) -> QuerySet[Webhook]:
    require_role(actor, Role.ADMIN)
    return Webhook.objects.select_related("target")


def get_webhook(actor: User, webhook_id: int) -> Webhook:
    hook = list_webhooks(actor).filter(pk=webhook_id).first()
    if hook is None:
        raise NotFoundError("There is no such webhook.")
    return hook


def list_deliveries(actor: User) -> QuerySet[Delivery]:
    require_role(actor, Role.ADMIN)
    return Delivery.objects.select_related("webhook").order_by("-pk")


@transaction.atomic
def create_webhook(
    actor: User,
    url: str,
    events: Collection[str],
    target: str | None = None,
    name: str = "",
    text_only: bool = False,
) -> tuple[Webhook, str]:
    """The webhook and its signing secret, which is not shown again."""
    require_role(actor, Role.ADMIN)
    if not events:
        raise InvalidError("Choose at least one event.", field="events")
    secret = secrets.token_bytes(32)
    hook = Webhook(
        name=" ".join(storable(name).split()),
        text_only=text_only,
        origin=_origin(url),
        sealed_url=encrypt(url.encode()),
        sealed_secret=encrypt(secret),
        events=[event for event in Event.values if event in events],
        target=get_target(actor, target) if target else None,
    )
    if hook.name and Webhook.objects.filter(name=hook.name).exists():
        raise ConflictError(f"A webhook named {hook} already exists.", field="name")
    save_valid(hook)
    _log(actor, "webhook.created", hook, events=hook.events)
    return hook, f"whsec_{base64.b64encode(secret).decode()}"


@transaction.atomic
def delete_webhook(actor: User, webhook_id: int) -> None:
    hook = get_webhook(actor, webhook_id)
    # First, so that it waits for acts that are queueing messages: they hold the log's lock.
    _log(actor, "webhook.deleted", hook)
    hook.delete()


def _log(actor: User, action: str, hook: Webhook, **more: Any) -> None:
    details = {"webhook": hook.pk, "origin": hook.origin, **more}
    target = hook.target.name if hook.target else ""
    record(actor.username, action, subject=str(hook), target=target, details=details)


def send_test(actor: User, webhook_id: int) -> None:
    _queue([get_webhook(actor, webhook_id)], "ping", {"by": actor.username})


def _queue(hooks: list[Webhook], event: str, data: dict[str, Any]) -> None:
    if not hooks:
        return
    text = chat_text(event, data)
    message = {"type": event, "timestamp": timezone.now(), "text": text, "data": data}
    body = orjson.dumps(message, option=orjson.OPT_UTC_Z)
    for hook in hooks:
        Delivery.objects.create(webhook=hook, event=event, body=body.decode()).send()


def purge_deliveries() -> None:
    Delivery.objects.filter(finished_at__lt=timezone.now() - _KEPT_FOR).delete()


def _origin(url: str) -> str:
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or "@" in parts.netloc or not re.fullmatch(r"[!-~]{1,2000}", url):
        raise InvalidError(
            "Give an http:// or https:// URL in ASCII, without spaces or a user name.", field="url"
        )
    return f"{parts.scheme}://{parts.netloc}"
