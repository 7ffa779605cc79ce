import re
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.test import Client
from django.utils import timezone

from dashboard.accounts.links import create_login_link
from dashboard.accounts.models import ApiToken, Group, Role, User
from dashboard.audit.models import Entry
from dashboard.cli.token import ROLE
from tests.support.team import Member

pytestmark = pytest.mark.django_db


def me(secret):
    return Client().get("/api/v1/me", headers={"Authorization": f"Bearer {secret}"})


def test_the_command_line_knows_every_role():
    assert list(ROLE.choices) == Role.values


def test_createsuperuser_makes_an_admin_and_logs_it(monkeypatch):
    monkeypatch.setenv("DJANGO_SUPERUSER_PASSWORD", "a long enough password")
    call_command("createsuperuser", username="first", interactive=False)
    user = User.objects.get(username="first")
    assert user.is_admin
    assert user.check_password("a long enough password")
    assert Entry.objects.get(action="user.created").subject == "first"


def test_a_token_is_shown_once_and_stored_hashed(bob):
    form = {"name": "CI", "role": "planner", "days": "30"}
    secret = re.search(r'"secret">(tp_[\w-]+)', bob.browser.post("/account", form).text)[1]
    assert me(secret).json()["role"] == "planner"
    stored = str([*ApiToken.objects.values(), *Entry.objects.values()])
    assert secret not in stored + bob.browser.get("/account").text + bob.get("/tokens").text


def test_a_token_stops_when_revoked_expired_or_its_owner_is_deactivated(admin, author, bob, cara):
    assert author.call("DELETE", f"/tokens/{bob.token.pk}").status_code == 404
    assert author.browser.post(f"/tokens/{author.token.pk}/revoke").status_code == 302
    ApiToken.objects.filter(user=bob.user).update(expires_at=timezone.now())
    session = cara.browser
    admin.patch("/users/cara", is_active=False)
    assert [me(m.secret).status_code for m in (admin, author, bob, cara)] == [200, 401, 401, 401]
    assert session.get("/").status_code == 302


@pytest.mark.parametrize("by_an_earlier_version", [False, True])
def test_reactivation_revives_no_session_token_or_link(admin, bob, by_an_earlier_version):
    session, link, admins_session = bob.browser, create_login_link(bob.user), admin.browser
    if by_an_earlier_version:
        User.objects.filter(username="bob").update(is_active=False)
    else:
        admin.patch("/users/bob", is_active=False)
    admin.patch("/users/bob", is_active=True)
    answers = [session.get("/"), me(bob.secret), Client().post(link), admins_session.get("/")]
    assert [answer.status_code for answer in answers] == [302, 401, 403, 200]
    assert Entry.objects.get(action="token.revoked").subject == "bob"
    assert Client().post(create_login_link(bob.user)).status_code == 302


def test_a_token_has_the_lower_of_its_role_and_its_owners(admin, bob):
    reader = Member("bob", "viewer")
    assert [me(m.secret).json()["role"] for m in (reader, bob)] == ["viewer", "approver"]
    admin.patch("/users/bob", role="planner")
    assert [me(m.secret).json()["role"] for m in (reader, bob)] == ["viewer", "planner"]


def test_a_token_cannot_make_a_stronger_or_longer_lived_one(bob):
    weak = Member("bob", "planner")
    end = timezone.now() + timedelta(days=1)
    ApiToken.objects.filter(pk=weak.token.pk).update(expires_at=end)
    assert weak.post("/tokens", name="up", role="approver").status_code == 403
    made = weak.post("/tokens", name="on", role="planner", days=None).json()
    assert ApiToken.objects.get(pk=made["id"]).expires_at == end


def test_an_admin_cannot_get_a_token_that_approves_in_anothers_name(admin, bob):
    assert admin.post("/tokens", name="x", role="approver", user="bob").status_code == 403
    assert admin.post("/tokens", name="x", role="planner", user="bob").status_code == 201
    assert bob.post("/tokens", name="x", role="viewer", user="root").status_code == 403


def test_a_session_is_no_token(bob):
    assert bob.browser.get("/api/v1/me").status_code == 401


def test_an_admin_adds_a_user_to_a_group_and_invites_them(admin):
    page = admin.browser
    page.post("/groups", {"name": "site reliability"})
    page.post("/users", {"username": "dan", "role": "viewer"})
    page.post("/users/dan", {"role": "approver", "groups": ["site reliability"], "is_active": "on"})
    link = re.search(r"/login/link/[\w-]+", page.post("/users/dan/link").text)[0]
    assert "Approver · site reliability" in Client().post(f"{link}?next=/account", follow=True).text
    assert Entry.objects.get(action="user.updated").facts == {
        "role": ["viewer", "approver"],
        "groups": [[], ["site reliability"]],
    }


@pytest.mark.parametrize(
    ("name", "status"),
    [("ROOT", 409), ("", 422), ("a b", 422), ("a/b", 422), ("(topoplan)", 422), ("..", 422)],
)
def test_a_name_is_plain_and_unique_whatever_its_case(admin, name, status):
    assert admin.post("/users", username=name, role="viewer").status_code == status
    assert User.objects.count() == 1


def test_admins_cannot_lock_themselves_out(admin):
    assert admin.patch("/users/root", role="viewer").status_code == 409
    assert admin.patch("/users/root", is_active=False).status_code == 409


def test_a_group_that_limits_a_target_cannot_be_deleted(admin):
    group = admin.post("/groups", name="sre").json()["id"]
    admin.add_target(visible_to=["sre"])
    assert admin.call("DELETE", f"/groups/{group}").status_code == 409
    admin.patch("/targets/prod", visible_to=[])
    assert admin.call("DELETE", f"/groups/{group}").status_code == 204
    assert not Group.objects.exists()
