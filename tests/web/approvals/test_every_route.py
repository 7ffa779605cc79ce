"""Every route against every role. A route that is not in ROUTES fails the first test."""

import re
from dataclasses import dataclass, field

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver

from dashboard.accounts.models import Group, Role, rank
from dashboard.api.routes import api
from dashboard.applies.models import Apply
from dashboard.audit.models import Entry
from dashboard.core.crypto import encrypt
from dashboard.repositories.models import Repository, SyncJob
from dashboard.targets.models import Target
from tests.support.team import Member, config_map, files

pytestmark = pytest.mark.django_db

ANYONE, VIEWER, PLANNER, APPROVER, ADMIN = None, *Role.values
NOBODY_ELSE = "only the author"
# It is in the name of the limited target, and in the title and content of its plans.
SECRET = "classified"
OBJECTS = [config_map(mode=SECRET)]
CHANGE = "?address=ConfigMap/default/settings"


@dataclass
class Access:
    """The least role that may use a route, what that role gets, and a request that works."""

    role: str | None
    status: int = 200
    body: dict = field(default_factory=dict)
    query: str = ""
    upload: str = ""


APPROVAL = {"decision": "approve", "digest": "DIGEST"}
ROUTES = {
    "GET /login": Access(ANYONE),
    "POST /login": Access(ANYONE),
    "GET /login/link/{secret}": Access(ANYONE, 403),
    "POST /login/link/{secret}": Access(ANYONE, 403),
    "POST /logout": Access(VIEWER, 302),
    "GET /account/session": Access(ANYONE),
    "GET /account": Access(VIEWER),
    "POST /account": Access(VIEWER, body={"name": "x", "role": "viewer"}),
    "GET /account/password": Access(VIEWER),
    "POST /account/password": Access(VIEWER),
    "POST /account/switch": Access(VIEWER, 404),
    "POST /tokens/{token_id}/revoke": Access(VIEWER, 302),
    "GET /users": Access(ADMIN),
    "POST /users": Access(ADMIN, 302, {"username": "new", "role": "viewer"}),
    "GET /users/{name}": Access(ADMIN),
    "POST /users/{name}": Access(ADMIN, 302, {"role": "admin"}),
    "GET /users/{name}/tokens": Access(ADMIN),
    "POST /users/{name}/tokens": Access(ADMIN, body={"name": "x", "role": "viewer"}),
    "POST /users/{name}/link": Access(ADMIN),
    "GET /groups": Access(ADMIN),
    "POST /groups": Access(ADMIN, 302, {"name": "new"}),
    "POST /groups/{group_id}/delete": Access(ADMIN, 302),
    "GET /": Access(VIEWER),
    "GET /plans/new": Access(PLANNER),
    "POST /plans/new": Access(PLANNER, 422),
    "GET /plans/{plan_id}": Access(VIEWER),
    "GET /plans/{plan_id}/changes": Access(VIEWER, 302),
    "GET /plans/{plan_id}/change": Access(VIEWER, query=CHANGE),
    "GET /plans/{plan_id}/lines": Access(VIEWER, query=f"{CHANGE}&start=0"),
    "GET /plans/{plan_id}/more/{name}/{page}": Access(VIEWER, 404),
    "GET /plans/{plan_id}/export": Access(VIEWER, query="?format=json"),
    "GET /plans/{plan_id}/progress": Access(VIEWER, 302),
    "POST /plans/{plan_id}/cancel": Access(ADMIN, 302),
    "GET /plans/{plan_id}/again": Access(NOBODY_ELSE),
    "POST /plans/{plan_id}/again": Access(NOBODY_ELSE),
    "GET /plans/{plan_id}/erase": Access(ADMIN),
    "POST /plans/{plan_id}/erase": Access(ADMIN, 302, {"reason": "x", "confirmed": "on"}),
    "GET /reviews": Access(VIEWER),
    "POST /plans/{plan_id}/reviews": Access(APPROVER, 302, APPROVAL),
    "GET /plans/{plan_id}/comments": Access(VIEWER, 302),
    "POST /plans/{plan_id}/comments": Access(PLANNER, 302, {"text": "x"}),
    "POST /plans/{plan_id}/ticket": Access(APPROVER, 302),
    "GET /plans/{plan_id}/revision": Access(VIEWER),
    "POST /plans/{plan_id}/apply": Access(PLANNER, 409),
    "GET /plans/{plan_id}/applies/{apply_id}": Access(VIEWER),
    "GET /plans/{plan_id}/record": Access(VIEWER),
    "GET /targets": Access(VIEWER),
    "GET /targets/{name}": Access(VIEWER),
    "GET /targets/{name}/": Access(VIEWER),
    "GET /targets/{name}/history": Access(VIEWER, query=CHANGE),
    "GET /targets/{name}/drift": Access(VIEWER, 302),
    "POST /targets/{name}/drift/check": Access(PLANNER, 302),
    "GET /targets/new": Access(ADMIN),
    "POST /targets/new": Access(ADMIN),
    "GET /targets/{name}/edit": Access(ADMIN),
    "POST /targets/{name}/edit": Access(ADMIN),
    "POST /targets/{name}/test": Access(ADMIN, 409),
    "POST /targets/{name}/rules/try": Access(ADMIN),
    "POST /targets/{name}/delete": Access(ADMIN, 302),
    "GET /repositories": Access(ADMIN),
    "POST /repositories": Access(ADMIN),
    "GET /repositories/{name}": Access(ADMIN),
    "POST /repositories/{name}": Access(ADMIN),
    "POST /repositories/{name}/roots": Access(ADMIN),
    "POST /repositories/{name}/sync": Access(ADMIN, 302),
    "POST /repositories/{name}/secret": Access(ADMIN),
    "POST /repositories/{name}/delete": Access(ADMIN, 302),
    "POST /repositories/{name}/webhook": Access(ANYONE, 403),
    "GET /plans/new/branch": Access(PLANNER),
    "POST /plans/new/branch": Access(PLANNER),
    "GET /plans/new/branch/{job_id}": Access(VIEWER, 404),
    "POST /plans/{plan_id}/replan": Access(PLANNER, 302),
    "GET /webhooks": Access(ADMIN),
    "POST /webhooks": Access(ADMIN),
    "POST /webhooks/{webhook_id}/test": Access(ADMIN, 302),
    "POST /webhooks/{webhook_id}/delete": Access(ADMIN, 302),
    "GET /audit": Access(VIEWER),
    "GET /audit/log.jsonl": Access(VIEWER),
    "GET /audit/log.csv": Access(VIEWER),
    "GET /api/v1/": Access(ANYONE, 404),
    "GET /api/v1/openapi.json": Access(VIEWER),
    "GET /api/v1/metrics": Access(VIEWER),
    "GET /api/v1/plans": Access(VIEWER),
    "POST /api/v1/plans": Access(PLANNER, 202, upload="desired"),
    "GET /api/v1/plans/{plan_id}": Access(VIEWER),
    "POST /api/v1/plans/{plan_id}/cancel": Access(ADMIN, 409),
    "POST /api/v1/plans/{plan_id}/again": Access(NOBODY_ELSE),
    "POST /api/v1/plans/{plan_id}/erase": Access(ADMIN, body={"reason": "x"}),
    "GET /api/v1/plans/{plan_id}/applies": Access(VIEWER),
    "GET /api/v1/plans/{plan_id}/changes": Access(VIEWER),
    "GET /api/v1/plans/{plan_id}/export": Access(VIEWER),
    "GET /api/v1/reviews/awaiting": Access(VIEWER),
    "GET /api/v1/plans/{plan_id}/reviews": Access(VIEWER),
    "POST /api/v1/plans/{plan_id}/reviews": Access(APPROVER, 201, APPROVAL),
    "POST /api/v1/plans/{plan_id}/override": Access(
        ADMIN, 201, {"digest": "DIGEST", "reason": "x"}
    ),
    "GET /api/v1/plans/{plan_id}/comments": Access(VIEWER),
    "POST /api/v1/plans/{plan_id}/comments": Access(PLANNER, 201, {"text": "x"}),
    "PUT /api/v1/plans/{plan_id}/ticket": Access(APPROVER, 204, {"ticket": ""}),
    "GET /api/v1/plans/{plan_id}/revision": Access(VIEWER),
    "POST /api/v1/plans/{plan_id}/apply": Access(PLANNER, 409),
    "GET /api/v1/plans/{plan_id}/apply": Access(VIEWER),
    "GET /api/v1/targets/{name}/approvals/{digest}": Access(VIEWER),
    "POST /api/v1/targets/{name}/gate": Access(VIEWER, upload="desired"),
    "GET /api/v1/targets": Access(ADMIN),
    "POST /api/v1/targets": Access(ADMIN, 201, {"name": "new"}),
    "GET /api/v1/targets/{name}": Access(ADMIN),
    "PATCH /api/v1/targets/{name}": Access(ADMIN),
    "DELETE /api/v1/targets/{name}": Access(ADMIN, 409),
    "POST /api/v1/targets/{name}/snapshot": Access(ADMIN, upload="snapshot"),
    "POST /api/v1/targets/{name}/test": Access(ADMIN, 409),
    "POST /api/v1/targets/{name}/rules/try": Access(ADMIN, body={"rules": ""}),
    "POST /api/v1/targets/{name}/drift": Access(PLANNER, 409),
    "GET /api/v1/targets/{name}/drift": Access(VIEWER, 404),
    "GET /api/v1/targets/{name}/drift/objects": Access(VIEWER),
    "GET /api/v1/targets/{name}/history": Access(VIEWER, query=CHANGE),
    "GET /api/v1/audit": Access(VIEWER),
    "GET /api/v1/audit/export": Access(VIEWER),
    "GET /api/v1/me": Access(VIEWER),
    "GET /api/v1/users": Access(ADMIN),
    "POST /api/v1/users": Access(ADMIN, 201, {"username": "new", "role": "viewer"}),
    "PATCH /api/v1/users/{username}": Access(ADMIN),
    "POST /api/v1/users/{username}/login-link": Access(ADMIN, 201),
    "GET /api/v1/groups": Access(ADMIN),
    "POST /api/v1/groups": Access(ADMIN, 201, {"name": "new"}),
    "DELETE /api/v1/groups/{group_id}": Access(ADMIN, 409),
    "GET /api/v1/tokens": Access(VIEWER),
    "POST /api/v1/tokens": Access(VIEWER, 201, {"name": "x", "role": "viewer"}),
    "DELETE /api/v1/tokens/{token_id}": Access(VIEWER, 204),
    "GET /api/v1/repositories": Access(ADMIN),
    "POST /api/v1/repositories": Access(
        ADMIN, 422, {"name": "x", "forge": "gitea", "url": "", "token": ""}
    ),
    "GET /api/v1/repositories/{name}": Access(ADMIN),
    "PATCH /api/v1/repositories/{name}": Access(ADMIN),
    "DELETE /api/v1/repositories/{name}": Access(ADMIN, 204),
    "POST /api/v1/repositories/{name}/sync": Access(ADMIN, 202),
    "POST /api/v1/repositories/{name}/webhook-secret": Access(ADMIN),
    "GET /api/v1/repositories/{name}/pulls": Access(ADMIN),
    "POST /api/v1/repositories/{name}/plans": Access(PLANNER, 404, {"target": "x", "ref": "x"}),
    "GET /api/v1/repositories/{name}/plans/{job_id}": Access(VIEWER, 404),
    "POST /api/v1/plans/{plan_id}/replan": Access(PLANNER, 409),
    "GET /api/v1/webhooks": Access(ADMIN),
    "POST /api/v1/webhooks": Access(ADMIN, 422, {"url": ""}),
    "DELETE /api/v1/webhooks/{webhook_id}": Access(ADMIN, 204),
    "POST /api/v1/webhooks/{webhook_id}/test": Access(ADMIN, 204),
    "GET /api/v1/webhooks/{webhook_id}/deliveries": Access(ADMIN),
}


def configured_paths(patterns, prefix="/"):
    for pattern in patterns:
        path = prefix + re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", str(pattern.pattern))
        if isinstance(pattern, URLResolver):
            yield from configured_paths(pattern.url_patterns, path)
        else:
            yield path


@pytest.fixture
def world(admin):
    """Values for the parameters of routes. Everything belongs to a target limited to a group."""
    author, first_reviewer = Member("ann", "planner", ["in"]), Member("rev", "approver", ["in"])
    target = admin.add_target(SECRET, visible_to=["in"])
    first_reviewer.review(author.plan(OBJECTS, target=target, title=SECRET))
    earlier = author.plan([config_map()], target=target, title=SECRET)
    plan = author.plan(OBJECTS, supersedes=earlier.pk)
    author.post(f"/plans/{plan.pk}/comments", text=SECRET)
    apply = Apply.objects.create(
        plan=plan, target=plan.target, started_by=author.user, status="stale"
    )
    # No job runs after this, so nothing is sent.
    webhook = admin.post("/webhooks", url="http://receiver.invalid/").json()["id"]
    sealed = {"sealed_token": encrypt(b"x"), "sealed_webhook_secret": encrypt(b"x")}
    repository = Repository.objects.create(name="ann", forge="gitea", url="", **sealed)
    repository.mappings.create(target=plan.target, root=SECRET)
    SyncJob.objects.create(repository=repository, status="done")
    return {
        "job_id": 999,
        "plan_id": plan.pk,
        "apply_id": apply.pk,
        "digest": plan.digest,
        "target": target,
        "username": "ann",
        "group_id": Group.objects.get().pk,
        "webhook_id": webhook,
        "token_id": author.token.pk,
        "secret": "unknown",
        "page": 999,
    }


def send(member, route, access, values):
    """The response, its text, and whether it wrote to the audit log. Every effect is undone."""
    method, template = route.split()
    values = {**values, "name": values["target" if "/targets" in template else "username"]}
    if member:
        values["token_id"] = member.token.pk
    path = template.format(**values) + access.query
    body = {k: values["digest"] if v == "DIGEST" else v for k, v in access.body.items()}
    if access.upload:
        body[access.upload] = SimpleUploadedFile(*files(OBJECTS)[0])
    client, options = Client(), {}
    with transaction.atomic():
        if not path.startswith("/api/"):
            if member:
                client.force_login(member.user)
        elif member:
            options["headers"] = {"Authorization": f"Bearer {member.secret}"}
        if path.startswith("/api/") and method != "GET" and not access.upload:
            options["content_type"] = "application/json"
        entries = Entry.objects.count()
        response = getattr(client, method.lower())(
            path, body if method != "GET" else None, **options
        )
        text = response.getvalue().decode()
        wrote = Entry.objects.count() != entries
        transaction.set_rollback(True)
    return response, text, wrote


def test_the_table_lists_every_route_and_every_operation():
    assert {route.split()[1] for route in ROUTES} == set(
        configured_paths(get_resolver().url_patterns)
    )
    described = api.get_openapi_schema()["paths"]
    operations = {f"{verb.upper()} {path}" for path in described for verb in described[path]}
    assert operations - ROUTES.keys() == set()


def test_without_signing_in_only_the_way_in_is_open(world):
    found, expected = {}, {}
    for route, access in ROUTES.items():
        response, text, _ = send(None, route, access, world)
        is_sent_away = response.get("Location", "").startswith("/login")
        found[route] = (
            "sign in" if is_sent_away or response.status_code == 401 else response.status_code
        )
        expected[route] = access.status if access.role is ANYONE else "sign in"
        assert SECRET not in text.replace(f"/targets/{SECRET}", ""), route
    assert found == expected


@pytest.mark.parametrize("role", Role.values)
def test_each_role_gets_what_it_should_and_no_more(world, role):
    member, found, expected = Member("subject", role, ["in"]), {}, {}
    for route, access in ROUTES.items():
        is_allowed = access.role != NOBODY_ELSE and rank(role) >= rank(access.role or VIEWER)
        response, _, wrote = send(member, route, access, world)
        found[route], expected[route] = response.status_code, access.status if is_allowed else 403
        assert is_allowed or not wrote, route
    assert found == expected


def test_a_post_to_a_page_that_lists_none_does_nothing(world, admin):
    for route, access in ROUTES.items():
        if (post := route.replace("GET", "POST")) not in ROUTES and "/api/" not in route:
            response, _, wrote = send(admin, post, access, world)
            assert (response.status_code in (404, 405), wrote) == (True, False), post


def test_outsiders_cannot_tell_a_limited_target_or_its_plans_from_nothing(world):
    outsider = Member("subject", "approver", ["out"])
    nothing = {**world, "plan_id": 999_999, "target": "absent"}
    for route, access in ROUTES.items():
        response, text, _ = send(outsider, route, access, world)
        if "{plan_id}" in route or "/targets/{name}" in route:
            control, control_text, _ = send(outsider, route, access, nothing)
            assert response.status_code == control.status_code, route
            assert response.status_code == (
                403 if access.role == ADMIN and "/targets" in route else 404
            )
            assert "/api/" not in route or text.replace(SECRET, "absent") == control_text, route
        elif "POST /api/v1/plans" not in route:
            assert SECRET not in text, route


def test_outsiders_find_nothing_by_searching_filtering_or_submitting(world):
    outsider, plan = Member("subject", "approver"), world["plan_id"]
    for query in (f"plans?q={SECRET}", f"audit?target={SECRET}", f"audit?plan={plan}"):
        assert outsider.get(f"/{query}").json()["items"] == []
    assert list(outsider.browser.get(f"/?q={SECRET}").context["plans"]) == []
    assert outsider.browser.get(f"/plans/new?supersedes={plan}").status_code == 404
    for form in ({"target": SECRET}, {"supersedes": plan}):
        upload = SimpleUploadedFile(*files(OBJECTS)[0])
        assert outsider.upload("/plans", desired=upload, **form).status_code == 404


def test_an_idempotency_key_does_not_lead_back_to_a_plan_that_one_can_no_longer_see(world, admin):
    member = Member("subject", "planner", ["in"])
    headers = {"Authorization": f"Bearer {member.secret}", "Idempotency-Key": "once"}

    def submit():
        form = {"desired": SimpleUploadedFile(*files(OBJECTS)[0]), "target": SECRET}
        return Client().post("/api/v1/plans", form, headers=headers).status_code

    assert submit() == 202
    admin.patch("/users/subject", groups=[])
    assert submit() == 404


def test_a_new_target_does_not_open_the_history_of_a_deleted_namesake(world, admin):
    target = Target.objects.get()
    target.plans.all().delete()
    admin.call("DELETE", f"/targets/{SECRET}")
    admin.add_target(SECRET)
    assert Member("subject", "viewer").get("/audit").json()["items"] == []
