import re
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from dashboard.accounts import throttle
from dashboard.accounts.demo import demo_users
from dashboard.accounts.links import create_login_link
from dashboard.accounts.models import LoginLink, SignInAttempts, User
from dashboard.accounts.users import ensure_user
from dashboard.audit.models import Entry

pytestmark = pytest.mark.django_db
PASSWORD = "correct horse battery"


@pytest.fixture
def ann():
    user = ensure_user("ann", "planner")
    user.set_password(PASSWORD)
    user.save()
    return user


def who(client):
    user_id = client.session.get("_auth_user_id")
    return user_id and User.objects.get(pk=user_id).username


def attempt(client, name="ann", password="wrong", address="192.0.2.1", **more):
    form = {"username": name, "password": password, **more}
    return client.post("/login", form, REMOTE_ADDR=address)


def test_a_new_user_has_no_password(client):
    assert not ensure_user("bob", "admin").has_usable_password()
    for guess in ("", "bob", "admin", User.objects.get().password):
        attempt(client, "bob", guess)
        assert who(client) is None


def test_a_link_signs_in_once_and_is_stored_hashed(client, ann):
    link = create_login_link(ann)
    assert link.split("/")[-1] not in str(list(LoginLink.objects.values()))
    assert client.post(link).url == "/"
    assert who(client) == "ann"
    second = Client()
    assert "has been used" in second.get(link).text
    assert second.post(link).status_code == 403
    assert who(second) is None


def test_a_preview_of_a_link_gets_no_session_and_does_not_use_it_up(client, ann):
    link, preview = create_login_link(ann), Client()
    assert [preview.head(link).status_code, preview.get(link).status_code] == [200, 200]
    assert who(preview) is None
    client.post(link)
    assert who(client) == "ann"


@pytest.mark.parametrize("fault", ["expired", "deactivated"])
def test_a_link_stops_working(client, ann, fault):
    link = create_login_link(ann)
    if fault == "expired":
        LoginLink.objects.update(expires_at=timezone.now())
    else:
        User.objects.update(is_active=False)
    assert client.get(link).status_code == client.post(link).status_code == 403
    assert who(client) is None


@pytest.mark.parametrize(
    ("wish", "landing"),
    [
        ("/audit?a=1", "/audit?a=1"),
        ("//a.invalid/", "/"),
        ("https://a.invalid/", "/"),
        ("x", "/"),
    ],
)
def test_signing_in_leads_only_to_this_site(client, ann, wish, landing):
    assert attempt(client, "ANN", PASSWORD, next=wish).url == landing
    assert who(client) == "ann"


def test_guesses_at_one_name_are_limited_from_any_address(client, ann):
    for number in range(throttle.PER_NAME):
        assert attempt(client, address=f"192.0.2.{number}").status_code == 200
    refused = attempt(client, "Ann", PASSWORD, address="192.0.2.99")
    assert (refused.status_code, refused["Retry-After"], who(client)) == (429, "900", None)

    SignInAttempts.objects.update(since=timezone.now() - timedelta(minutes=16))
    assert attempt(client, password=PASSWORD).status_code == 302


def test_guesses_from_one_address_are_limited_but_a_good_link_still_works(client, ann):
    for number in range(throttle.PER_ADDRESS):
        assert attempt(client, f"guess{number}").status_code == 200
    assert attempt(client, password=PASSWORD).status_code == 429
    assert client.get("/login/link/guess", REMOTE_ADDR="192.0.2.1").status_code == 429
    client.post(create_login_link(ann), REMOTE_ADDR="192.0.2.1")
    assert who(client) == "ann"


def test_successes_do_not_count(client, ann):
    for _ in range(throttle.PER_NAME + 2):
        assert attempt(client, password=PASSWORD).status_code == 302


def test_sign_ins_are_audited_without_what_was_typed(client, ann):
    attempt(client, "my-secret-password")
    attempt(client)
    attempt(client, password=PASSWORD)
    client.post("/logout")
    entries = Entry.objects.filter(action__startswith="session.")
    assert [(e.action, e.subject) for e in entries] == [
        ("session.refused", ""),
        ("session.refused", "ann"),
        ("session.started", "ann"),
        ("session.ended", "ann"),
    ]
    assert who(client) is None


def test_a_link_replaces_a_lost_password_once(client, ann):
    client.post(create_login_link(ann))

    def choose(new, **more):
        form = {"new_password1": new, "new_password2": new, **more}
        return client.post("/account/password", form)

    assert "too short" in choose("short-one").text
    assert choose(PASSWORD).status_code == 302
    assert choose("another long password").status_code == 200
    assert choose("another long password", old_password=PASSWORD).status_code == 302
    assert attempt(Client(), "ann", "another long password").status_code == 302


def set_password(client, password="another long password"):
    form = {"old_password": PASSWORD, "new_password1": password, "new_password2": password}
    assert client.post("/account/password", form).status_code == 302
    return password


def test_a_new_password_ends_spare_links_and_the_lockout_of_its_user_only(client, ann):
    bob = ensure_user("bob", "viewer")
    spare, bobs = create_login_link(ann), create_login_link(bob)
    client.force_login(ann)
    for name in ("ann", "bob") * throttle.PER_NAME:
        attempt(Client(), name)
    password = set_password(client)
    assert attempt(Client(), "ann", password).status_code == 302
    assert attempt(Client(), "bob").status_code == 429
    assert [Client().post(link).status_code for link in (spare, bobs)] == [403, 302]


def test_a_reset_lifts_the_lockout_of_the_users_address_too(client, ann):
    for _ in range(throttle.PER_ADDRESS):
        attempt(client)
    client.post(create_login_link(ann), REMOTE_ADDR="192.0.2.1")
    assert "Lost your password?" in client.get("/").text
    assert attempt(Client(), "ann", set_password(client)).status_code == 302


def test_a_new_user_is_asked_for_a_password_until_there_is_one(client):
    client.post(create_login_link(ensure_user("bob", "viewer")))
    assert all("Choose a password" in client.get(path).text for path in ("/", "/audit"))
    set_password(client)
    assert "Choose a password" not in client.get("/").text
    client.post(create_login_link(demo_users()[0]))
    assert "Choose a password" not in client.get("/").text


def test_a_form_sent_without_a_session_returns_to_its_page_after_signing_in(client, ann):
    held = {"Referer": "http://testserver/account"}
    assert client.post("/tokens/1/revoke", headers=held).url == "/login?next=/account"
    assert client.post("/tokens/1/revoke").url == "/login?next=/"
    assert client.post("/tokens/1/revoke", headers={"HX-Request": "true"}).status_code == 401
    assert client.post("/logout").url == "/login"


def test_opening_the_address_of_a_button_gives_a_page(client, ann):
    client.force_login(ann)
    answer = client.get("/tokens/1/revoke")
    assert (answer.status_code, answer["Allow"]) == (405, "POST")
    assert "Nothing was changed" in answer.text


def test_forms_need_the_csrf_token(ann):
    client = Client(enforce_csrf_checks=True)
    assert attempt(client, password=PASSWORD).status_code == 403
    token = re.search(r'csrfmiddlewaretoken" value="(\w+)', client.get("/login").text)[1]
    assert attempt(client, password=PASSWORD, csrfmiddlewaretoken=token).status_code == 302


def test_only_demo_users_switch_and_only_in_the_demo(client, ann, settings):
    author, reviewer = demo_users()
    for is_demo, user, after in (
        (False, author, author),
        (True, ann, ann),
        (True, author, reviewer),
    ):
        settings.DEMO = is_demo
        client.force_login(user)
        client.post("/account/switch")
        assert who(client) == after.username
