"""One attempt at a delivery, signed as the Standard Webhooks specification describes."""

import base64
import hmac
import time
from http.client import HTTPException
from urllib.error import HTTPError, URLError
from urllib.request import HTTPRedirectHandler, Request, build_opener

from dashboard.core.crypto import decrypt
from dashboard.webhooks.models import RETRY_DELAYS, Delivery
from diffs.model.os_errors import describe_os_error

_TIMEOUT_SECONDS = 10


class _NoRedirects(HTTPRedirectHandler):
    def redirect_request(self, *args: object, **kwargs: object) -> None:
        """A message goes only where the admin said."""


def deliver(delivery: Delivery) -> None:
    webhook = delivery.webhook
    url, secret = decrypt(webhook.sealed_url), decrypt(webhook.sealed_secret)
    if failure := post(url.decode(), secret, str(delivery.message_id), delivery.payload()):
        delivery.retry(failure, RETRY_DELAYS[min(delivery.attempts, len(RETRY_DELAYS)) - 1])
    else:
        delivery.finish(error="")


def post(url: str, secret: bytes, message_id: str, body: bytes) -> str | None:
    """Why it failed, or None. The answer's body is never read."""
    timestamp = str(int(time.time()))
    signature = hmac.digest(secret, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    headers = {
        "Content-Type": "application/json",
        "User-Agent": "topoplan",
        "Webhook-Id": message_id,
        "Webhook-Timestamp": timestamp,
        "Webhook-Signature": f"v1,{base64.b64encode(signature).decode()}",
    }
    try:
        build_opener(_NoRedirects).open(
            Request(url, body, headers), timeout=_TIMEOUT_SECONDS
        ).close()
    except HTTPError as answer:
        answer.close()
        return f"The receiver answered {answer.code}."
    except URLError as error:
        return f"The receiver cannot be reached: {describe_os_error(error)}."
    except (OSError, HTTPException) as error:
        return f"The receiver gave no usable answer: {describe_os_error(error)}."
    except ValueError:
        return "The receiver's URL is not valid."
    return None
