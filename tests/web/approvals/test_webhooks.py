import base64
import hmac
import json
from types import SimpleNamespace

import pytest

from dashboard.applies.models import Apply
from dashboard.audit.models import Entry
from dashboard.webhooks.models import Delivery, Webhook
from tests.support.jobs import run_jobs
from tests.support.loopback import serving

pytestmark = pytest.mark.django_db


@pytest.fixture
def receiver():
    """Answers with each of `replies` in turn, and then with 200."""
    state = SimpleNamespace(requests=[], replies=[])

    def answer(request):
        state.requests.append(request)
        return state.replies.pop(0) if state.replies else (200, {}, {})

    with serving(answer) as url:
        state.url = f"{url}/hooks/path-secret"
        yield state


def messages(receiver):
    run_jobs()
    return [json.loads(request.body) for request in receiver.requests]


def retry_now():
    Delivery.objects.update(not_before=None)
    return run_jobs()


def test_each_stage_is_announced_once_and_signed(receiver, admin, author, bob, cara):
    secret = admin.post("/webhooks", url=receiver.url).json()["secret"]
    plan = author.plan(target=admin.add_target(required_approvals=2))
    for reviewer in (bob, cara, admin):
        reviewer.review(plan)
    # The target has no cluster, so this apply ends as failed.
    Apply.objects.create(plan=plan, target=plan.target, started_by=author.user)

    waiting, decided, applied = sorted(messages(receiver), key=lambda m: m["timestamp"])
    assert (waiting["type"], waiting["data"]["plan"]["id"]) == ("plan.needs_review", plan.pk)
    assert decided["type"] == "plan.decided"
    assert decided["data"]["review"]["approved_by"] == ["bob", "cara"]
    assert (applied["type"], applied["data"]["result"]["status"]) == ("plan.applied", "failed")
    key = base64.b64decode(secret.removeprefix("whsec_"))
    for request in receiver.requests:
        signed = "{webhook-id}.{webhook-timestamp}.".format_map(request.headers).encode()
        expected = base64.b64encode(hmac.digest(key, signed + request.body, "sha256")).decode()
        assert request.headers["webhook-signature"] == f"v1,{expected}"


def test_a_webhook_gets_only_its_events_and_its_target(receiver, admin, author, bob):
    admin.post("/webhooks", url=receiver.url, events=["plan.decided"], target=admin.add_target())
    for target in ("", admin.add_target("staging"), "prod"):
        bob.review(author.plan(target=target), "reject", comment="No.")
    (message,) = messages(receiver)
    assert (message["data"]["plan"]["target"], message["data"]["comment"]) == ("prod", "No.")


def test_failures_are_retried_later_under_one_id_and_redirects_are_not_followed(receiver, admin):
    receiver.replies += [(500, {}, {}), None, (302, {}, {"Location": "/elsewhere"})]
    hook = admin.post("/webhooks", url=receiver.url).json()["id"]
    admin.post(f"/webhooks/{hook}/test")
    assert (run_jobs(), run_jobs()) == (1, 0)
    assert "answered 500" in admin.browser.get("/webhooks").text
    while retry_now():
        pass
    (delivery,) = admin.get(f"/webhooks/{hook}/deliveries").json()["items"]
    assert (delivery["status"], delivery["attempts"]) == ("done", 4)
    sent = {(request.path, request.headers["webhook-id"]) for request in receiver.requests}
    assert sent == {("/hooks/path-secret", delivery["message_id"])}


def test_retries_end(receiver, admin):
    receiver.replies += [(503, {}, {})] * 20
    admin.post(f"/webhooks/{admin.post('/webhooks', url=receiver.url).json()['id']}/test")
    while retry_now():
        pass
    assert (Delivery.objects.get().status, len(receiver.requests)) == ("failed", 8)


def test_the_url_and_the_secret_are_not_kept_in_clear(receiver, admin):
    secret = admin.post("/webhooks", url=receiver.url).json()["secret"]
    kept = str([*Webhook.objects.values(), *Entry.objects.values()])
    kept += admin.get("/webhooks").text + admin.browser.get("/webhooks").text
    assert "path-secret" not in kept
    assert secret not in kept


@pytest.mark.parametrize(
    "url",
    ["", "file:///absent", "http://", "http://a.invalid:x/", "http://u:p@a.invalid/", "http://a b"],
)
def test_only_plain_web_addresses_are_taken(admin, url):
    assert admin.post("/webhooks", url=url).status_code == 422
