import base64
import hmac
import json
from types import SimpleNamespace

import pytest

from dashboard.applies.models import Apply
from dashboard.audit.models import Entry
from dashboard.plans.models import ApplyState
from dashboard.webhooks.chat_text import chat_text
from dashboard.webhooks.models import Delivery, Webhook
from tests.support.jobs import run_jobs
from tests.support.loopback import serving
from tests.support.needs import free_port
from tests.support.pages import parse
from tests.support.team import config_map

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
    assert [message["text"] for message in (waiting, decided, applied)] == [
        f"Plan {plan.pk} `objects.json` for `prod` {news}. {waiting['data']['plan']['url']}"
        for news in (
            "by `ann` needs review",
            "was approved by `cara`",
            "was not applied: the apply failed",
        )
    ]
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


def test_the_text_tells_a_rejection_and_an_override_from_an_approval(receiver, admin, author, bob):
    admin.post("/webhooks", url=receiver.url, events=["plan.decided"], text_only=True)
    admin.override(author.plan([config_map("urgent")]))
    bob.review(author.plan(), "reject", comment="No.")
    overridden, rejected = messages(receiver)
    assert "let through without its approvals by `root`" in overridden["text"]
    assert "was rejected by `bob`" in rejected["text"]
    assert list(rejected) == ["text"]


@pytest.mark.parametrize(
    "title",
    ["<!channel> @here", "`[ok](http://a.invalid)`", "<http://a.invalid|ok>", "*a*\u202e\x1b"],
)
def test_a_title_stays_text_in_chat(receiver, admin, author, title):
    admin.post("/webhooks", url=receiver.url)
    author.plan(title=title)
    (message,) = messages(receiver)
    _, quoted, _, name, _ = message["text"].split("`")
    assert (quoted.isprintable(), set(quoted) & set("<>@[]"), name) == (True, set(), "ann")
    assert message["data"]["plan"]["title"] == title


def test_webhooks_on_one_host_and_their_deliveries_can_be_told_apart(receiver, admin, author):
    unnamed = admin.post("/webhooks", url=receiver.url).json()["id"]
    named = {"url": receiver.url, "name": "#deploys"}
    statuses = [admin.post("/webhooks", **named).status_code for _ in range(2)]
    assert statuses == [201, 409]
    assert admin.post("/webhooks", url=receiver.url, name="x" * 101).status_code == 422
    plan = author.plan(title="Release 2")
    names = [hook["name"] for hook in admin.get("/webhooks").json()["items"]]
    assert names == [f"Webhook {unnamed}", "#deploys"]
    rows = parse(admin.browser.get("/webhooks").content).all("section tbody tr")
    assert [row.texts("th") + row.texts("a") for row in reversed(rows)] == [
        [name, f"#{plan.pk} Release 2"] for name in names
    ]
    (delivery,) = admin.get(f"/webhooks/{unnamed}/deliveries").json()["items"]
    assert (delivery["webhook_id"], delivery["plan_id"]) == (unnamed, plan.pk)


def test_a_failed_delivery_gives_its_cause_in_words(receiver, admin):
    receiver.replies.append(None)
    closed, plain = f"http://127.0.0.1:{free_port()}", receiver.url.replace("http:", "https:")
    for url in (closed, plain, receiver.url):
        admin.post(f"/webhooks/{admin.post('/webhooks', url=url).json()['id']}/test")
    run_jobs()
    refused, tls, dropped = (delivery.error for delivery in Delivery.objects.order_by("pk"))
    assert refused == "The receiver cannot be reached: connection refused."
    assert "the TLS connection failed (" in tls
    assert "_ssl" not in tls
    assert dropped.endswith("the connection was closed without an answer.")


def test_each_way_in_which_an_apply_ends_has_a_text_of_its_own():
    def text(state):
        plan = {"id": 1, "title": "A", "target": None, "url": "", "state": state}
        return chat_text("plan.applied", {"plan": plan, "result": {"status": state}})

    endings = set(ApplyState) - {ApplyState.APPLYING}
    assert len(set(map(text, endings))) == len(endings)
