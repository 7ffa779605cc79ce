import json
import logging
import sys
from unittest.mock import Mock

import pytest
from django.apps import apps
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import OperationalError, models
from django.test import Client, RequestFactory

from dashboard.accounts import throttle
from dashboard.accounts.links import create_login_link
from dashboard.accounts.models import Group, LoginLink
from dashboard.accounts.users import ensure_user
from dashboard.core import environment, keyfiles, paging
from dashboard.core.crypto import DecryptionError, decrypt, encrypt
from dashboard.core.fields import SealedField
from dashboard.core.logs import JsonFormatter
from dashboard.core.rotation import check_keys, reencrypt_everything
from dashboard.core.web import client_ip
from dashboard.plans.models import Plan, PlanJob
from tests.support.jobs import run_jobs
from tests.support.uploads import config_maps, post_plan


def test_ciphertext_differs_each_time_and_shows_tampering():
    sealed = encrypt(b"hunter2")
    assert decrypt(sealed) == b"hunter2"
    assert sealed != encrypt(b"hunter2")
    for damaged in (sealed[:-1] + bytes([sealed[-1] ^ 1]), sealed[:10], b""):
        with pytest.raises(DecryptionError):
            decrypt(damaged)


def test_after_rotation_the_old_key_can_go(ann, root, settings):
    check_keys()
    root.add_target("prod", snapshot=config_maps(1, "old"))
    post_plan(ann, config_maps(), target="prod")
    new = keyfiles.generate()
    settings.ENCRYPTION_KEYS = [new, *settings.ENCRYPTION_KEYS]
    assert (reencrypt_everything(), reencrypt_everything()) == (3, 0)
    settings.ENCRYPTION_KEYS = [new]
    check_keys()
    run_jobs()
    assert Plan.objects.get().summary["update"] == 1


def test_rotation_knows_every_field_that_holds_ciphertext():
    fields = [field for model in apps.get_models() for field in model._meta.concrete_fields]
    binary = [field for field in fields if isinstance(field, models.BinaryField)]
    assert [str(f) for f in binary if not isinstance(f, SealedField)] == [
        "plans.Document.compressed"
    ]


@pytest.mark.parametrize(
    ("setting", "value"), [("DIGEST_KEYS", ["k" * 40]), ("ENCRYPTION_KEYS", ["k" * 40])]
)
def test_other_keys_stop_start_up(db, settings, setting, value):
    check_keys()
    setattr(settings, setting, value)
    with pytest.raises(ImproperlyConfigured, match=setting.removesuffix("S")):
        check_keys()


def test_a_key_is_generated_once_and_only_its_owner_reads_it(tmp_path):
    assert keyfiles.load("DIGEST_KEY", tmp_path) == keyfiles.load("DIGEST_KEY", tmp_path)
    modes = {path.name: path.stat().st_mode & 0o777 for path in tmp_path.rglob("*")}
    assert modes == {"keys": 0o700, "digest_key": 0o600}


@pytest.mark.parametrize(
    ("name", "value", "read"),
    [
        ("DEBUG", "maybe", environment.flag),
        ("JOB_SECONDS", "-1", lambda name: environment.number(name, 1)),
        ("PUBLIC_URL", "example.com", environment.origin),
        ("PUBLIC_URL", "https://example.com/sub", environment.origin),
        ("DATABASE_URL", "mysql://u:hunter2@db/x", lambda _: environment.database(None)),
        ("REDIS_URL", "rediss://:hunter2@db?ssl_cert_reqs=no", lambda _: environment.redis_url()),
        ("SECRET_KEY", "hunter2", lambda name: keyfiles.load(name, environment.data_dir())),
        ("SECRET_KEY_FILE", "/absent", lambda _: environment.text("SECRET_KEY")),
        ("MAX_FILES", "many", lambda _: environment.limits()),
    ],
)
def test_a_bad_variable_is_named_but_no_password_is(monkeypatch, name, value, read):
    monkeypatch.setenv(f"TOPOPLAN_{name}", value)
    with pytest.raises(ImproperlyConfigured, match=f"TOPOPLAN_{name}") as refusal:
        read(name)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(("proxies", "expected"), [(0, "127.0.0.1"), (1, "192.0.2.2")])
def test_only_trusted_proxies_name_the_client(settings, proxies, expected):
    settings.TRUSTED_PROXIES = proxies
    request = RequestFactory().get("/", headers={"X-Forwarded-For": "192.0.2.1, 192.0.2.2"})
    assert client_ip(request) == expected


@pytest.mark.parametrize(
    ("hop", "expected"),
    [
        ("192.0.2.2:50123", "192.0.2.2"),
        ("[2001:db8::1]:50123", "2001:db8::1"),
        ("[2001:db8::1]", "2001:db8::1"),
        ("2001:db8::1:443", "2001:db8::1:443"),
        ("unknown", "unknown"),
    ],
)
def test_a_port_that_a_proxy_adds_is_no_part_of_the_address(settings, hop, expected):
    settings.TRUSTED_PROXIES = 1
    assert client_ip(RequestFactory().get("/", headers={"X-Forwarded-For": hop})) == expected


def test_sign_ins_are_counted_by_ipv4_address_or_ipv6_network():
    assert throttle.limits("2001:db8::1") == throttle.limits("2001:DB8::ffff:2")
    assert throttle.limits("2001:db8::1") != throttle.limits("2001:db8:0:1::1")
    assert throttle.limits("::ffff:192.0.2.1") == throttle.limits("192.0.2.1")
    assert throttle.limits("::ffff:192.0.2.1") != throttle.limits("::ffff:192.0.2.2")


@pytest.mark.parametrize("count", [0, 4, 5])
def test_batches_yield_each_row_once_and_in_order(db, monkeypatch, count):
    monkeypatch.setattr(paging, "_BATCH_ROWS", 2)
    groups = [Group.objects.create(name=f"g{9 - number}") for number in range(count)]
    assert list(paging.in_batches(Group.objects.all(), "id")) == groups


def test_only_healthz_is_open_and_pages_are_locked_down(db):
    assert Client().get("/healthz?ready", headers={"Host": "192.0.2.7"}).json() == {"status": "ok"}
    assert Client().get("/").status_code == 302
    page = Client().get("/", follow=True)
    assert "default-src 'none'" in page["Content-Security-Policy"]
    assert "unsafe" not in page["Content-Security-Policy"]
    assert "no-store" in page["Cache-Control"]


def test_a_job_carries_the_id_of_its_request(ann):
    assert post_plan(ann, config_maps(), {"X-Request-ID": "ci-42"})["X-Request-ID"] == "ci-42"
    assert PlanJob.objects.get().request_id == "ci-42"


def test_a_logged_exception_has_its_place_but_not_its_message():
    secret = "hunter2"
    try:
        {}[secret]
    except KeyError:
        record = logging.LogRecord("dashboard", logging.ERROR, "", 0, "crash", (), sys.exc_info())
    line = JsonFormatter().format(record)
    assert "test_core.py" in json.loads(line)["exception"]
    assert secret not in line


def test_a_failed_request_is_logged_by_route_not_by_path(db, monkeypatch, caplog):
    link = create_login_link(ensure_user("ann", "viewer"))
    monkeypatch.setattr(LoginLink.objects, "filter", Mock(side_effect=OperationalError))
    assert Client().get(link).status_code == 503
    [line] = [JsonFormatter().format(r) for r in caplog.records if r.name == "django.request"]
    assert ("503" in line, link in line) == (True, False)


def test_the_migrations_match_the_models(db):
    call_command("makemigrations", check=True, dry_run=True, verbosity=0)
