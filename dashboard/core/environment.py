"""Reads TOPOPLAN_* variables. A bad value stops start-up, and the message names the variable."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import dj_database_url
from django.core.exceptions import ImproperlyConfigured
from platformdirs import user_data_path

from diffs.model.errors import TopoplanError
from diffs.model.limits import Limits
from diffs.remote.addresses import ALLOWED_HOST

_FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


def invalid(name: str, requirement: str) -> ImproperlyConfigured:
    return ImproperlyConfigured(f"TOPOPLAN_{name} {requirement}")


def text(name: str, default: str = "") -> str:
    """Return the variable's value, or the content of the file that TOPOPLAN_<name>_FILE names."""
    value = os.environ.get(f"TOPOPLAN_{name}", "")
    if file := os.environ.get(f"TOPOPLAN_{name}_FILE"):
        if value:
            raise invalid(name, f"and TOPOPLAN_{name}_FILE are both set; keep one")
        try:
            value = Path(file).read_text(encoding="utf-8-sig")
        except (OSError, UnicodeError):
            raise invalid(f"{name}_FILE", f"must name a readable text file, not {file}") from None
    return value.strip() or default


def words(name: str) -> list[str]:
    return text(name).replace(",", " ").split()


def hosts(name: str) -> list[str]:
    found = words(name)
    if not all(map(ALLOWED_HOST.fullmatch, found)):
        raise invalid(name, "hosts such as charts.example.com, *.example.com or HOST:PORT")
    return found


def flag(name: str) -> bool:
    value = text(name, "false")
    if value.lower() not in _FLAGS:
        raise invalid(name, f"must be true or false, not {value!r}")
    return _FLAGS[value.lower()]


def number(name: str, default: int, minimum: int = 1) -> int:
    value = text(name, str(default))
    if not value.isdecimal() or len(value) > 9 or int(value) < minimum:
        raise invalid(name, f"must be a whole number of at least {minimum}, not {value!r}")
    return int(value)


def choice(name: str, choices: tuple[str, ...]) -> str:
    """Return the value, which must be among `choices`. The first choice is the default."""
    value = text(name, choices[0]).lower()
    if value not in choices:
        raise invalid(name, f"must be one of {', '.join(choices)}, not {value!r}")
    return value


def url(name: str, schemes: tuple[str, ...], needs: tuple[str, str] | None = None) -> str:
    """Return a checked URL. `needs` names its client's module, and the extra that installs that."""
    if not (value := text(name)):
        return ""
    try:
        parts = urlsplit(value)
        valid = parts.scheme in schemes and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        # The message leaves the URL out, since it may hold a password.
        raise invalid(name, f"must be a valid URL that starts with {':// or '.join(schemes)}://")
    if needs and find_spec(needs[0]) is None:
        raise invalid(name, f"needs an extra: pip install 'topoplan[{needs[1]}]'")
    return value


def origin(name: str) -> str:
    value = url(name, schemes=("https", "http")).rstrip("/")
    parts = urlsplit(value)
    if value and (not parts.hostname or parts.path or parts.query or parts.username):
        raise invalid(name, "must be a scheme and a host, such as https://topoplan.example.com")
    return value


def redis_url() -> str:
    """Return TOPOPLAN_REDIS_URL. With TLS it asks for verification, which kombu would skip."""
    location = url("REDIS_URL", schemes=("redis", "rediss"), needs=("redis", "redis"))
    parts = urlsplit(location)
    if parts.scheme != "rediss":
        return location
    options = dict(parse_qsl(parts.query))
    # kombu also takes CERT_REQUIRED and the like, but redis-py, which the cache uses, does not.
    check = options.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    if check not in ("required", "optional", "none"):
        raise invalid("REDIS_URL", "must have required, optional or none as its ssl_cert_reqs")
    options["ssl_cert_reqs"] = check
    options.setdefault("ssl_check_hostname", "false" if check == "none" else "true")
    return parts._replace(query=urlencode(options)).geturl()


def limits() -> Limits:
    try:
        return Limits.from_environment()
    except TopoplanError as error:
        raise ImproperlyConfigured(str(error)) from None


def data_dir() -> Path:
    folder = Path(text("DATA_DIR") or user_data_path("topoplan")).expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise invalid("DATA_DIR", f"({folder}) cannot be created: {error.strerror}") from None
    return folder


def database(folder: Path) -> dict[str, Any]:
    schemes = ("postgresql", "postgres")
    if location := url("DATABASE_URL", schemes, needs=("psycopg", "postgres")):
        parsed = dict(dj_database_url.parse(location, conn_max_age=60, conn_health_checks=True))
        # Behind PgBouncer in transaction mode, a cursor's next fetch may go to another connection.
        parsed["DISABLE_SERVER_SIDE_CURSORS"] = True
        parsed["OPTIONS"] = {"connect_timeout": 5} | dict(parsed.get("OPTIONS") or {})  # type: ignore[call-overload]
        return parsed
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": folder / "topoplan.sqlite3",
        "CONN_MAX_AGE": 60,
        "OPTIONS": {
            # A deferred transaction that turns into a write fails at once instead of waiting.
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            # With secure_delete, an erased plan does not linger in the file's free pages.
            "init_command": (
                "PRAGMA journal_mode=WAL; PRAGMA journal_size_limit=67108864; "
                "PRAGMA secure_delete=ON"
            ),
        },
    }
