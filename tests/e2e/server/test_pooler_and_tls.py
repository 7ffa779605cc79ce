"""The server behind a real PgBouncer in transaction mode, and with a real Redis over TLS."""

import pytest
import redis
from kombu import Connection
from kombu.exceptions import OperationalError

from dashboard.core.environment import redis_url
from tests.support.faults import assert_done_once
from tests.support.loopback import self_signed
from tests.support.needs import free_port
from tests.support.server import Server, submit
from tests.support.stack import PgBouncer, Postgres, Redis
from tests.support.uploads import config_maps


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    """Yields the port of a Redis whose certificate names only 127.0.0.1, and that certificate."""
    folder, port = tmp_path_factory.mktemp("tls"), free_port()
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    for file, content in zip((certificate, key), self_signed(), strict=True):
        file.write_bytes(content)
    files = ["--tls-cert-file", certificate, "--tls-key-file", key]
    with Redis("--tls-port", str(port), "--tls-auth-clients", "no", *files):
        yield port, certificate


def as_broker(url):
    with Connection(url) as connection:
        connection.ensure_connection(max_retries=0)


def as_cache(url):
    redis.from_url(url).ping()


@pytest.mark.parametrize("connect", [as_broker, as_cache])
@pytest.mark.parametrize(
    ("host", "options", "refusal"),
    [
        ("127.0.0.1", "", "self.signed certificate"),
        ("127.0.0.1", "?ssl_cert_reqs=CERT_REQUIRED", "self.signed certificate"),
        ("localhost", "?ssl_ca_certs={ca}", "Hostname mismatch"),
        ("127.0.0.1", "?ssl_ca_certs={ca}", None),
        ("localhost", "?ssl_ca_certs={ca}&ssl_check_hostname=false", None),
        ("127.0.0.1", "?ssl_cert_reqs=none", None),
    ],
)
def test_the_certificate_of_redis_is_verified(tls, monkeypatch, connect, host, options, refusal):
    port, ca = tls
    monkeypatch.setenv("TOPOPLAN_REDIS_URL", f"rediss://{host}:{port}/0{options.format(ca=ca)}")
    if refusal:
        with pytest.raises((OperationalError, redis.ConnectionError), match=refusal):
            connect(redis_url())
    else:
        connect(redis_url())


def test_a_site_migrates_plans_and_exports_through_pgbouncer(tmp_path, tls):
    port, ca = tls
    with Postgres() as postgres, PgBouncer(postgres) as pooler:
        server = Server(
            tmp_path,
            DATABASE_URL=pooler.in_front_of(postgres.new_database()),
            REDIS_URL=f"rediss://127.0.0.1:{port}/1?ssl_ca_certs={ca}",
        )
        migrations = [server.spawn("migrate") for _ in range(3)]  # More than the pool holds.
        assert [process.wait(240) for process in migrations] == [0, 0, 0], server.log
        locks = postgres.run("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'")
        assert locks.fetchone() == (0,)

        with server, server.api("root", "admin") as api:
            plans = [submit(api, config_maps(3, str(number))) for number in range(3)]
            for plan in plans:
                assert_done_once(api, plan)
            assert "settings-2" in api.get(f"/plans/{plans[0]}/export?format=html").text
            assert api.get("/audit/export").text.count('"plan.finished"') == 3
        assert "PostgreSQL itself" in server.run("backup", "create", tmp_path / "backup").stderr
        assert "intact" in server.run("audit", "verify").stdout
        assert "raised" not in server.log
