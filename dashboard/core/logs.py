"""Log formats. Each line carries the id of the request that caused it, also in a worker."""

import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime

import orjson
from django.conf import settings

from dashboard.core.errors import DATABASE_FAULTS
from dashboard.core.fields import storable

request_id: ContextVar[str] = ContextVar("request_id", default="")


def _describe_exception(record: logging.LogRecord) -> str:
    """The traceback without the exception's message, which may quote an uploaded secret."""
    error = record.exc_info[1] if record.exc_info else None
    if error is None:
        return ""
    if settings.DEBUG or isinstance(error, (OSError, ImportError, *DATABASE_FAULTS)):
        return "".join(traceback.format_exception(error, chain=settings.DEBUG)).rstrip()
    return "".join(traceback.format_tb(error.__traceback__)) + type(error).__qualname__


def _message(record: logging.LogRecord) -> str:
    """Django names a failed request by its path, and the path of a sign-in link is a secret."""
    match = getattr(getattr(record, "request", None), "resolver_match", None)
    if match and record.name == "django.request":
        return f"Status {getattr(record, 'status_code', 500)} from /{match.route}"
    return record.getMessage()


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = f"{self.formatTime(record, '%H:%M:%S')} {record.levelname} {_message(record)}"
        if request_id.get():
            line += f" [{request_id.get()}]"
        return f"{line}\n{_describe_exception(record)}".rstrip()


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": storable(_message(record)),
            "request_id": request_id.get() or None,
            **getattr(record, "facts", {}),
        }
        if exception := _describe_exception(record):
            entry["exception"] = storable(exception)
        return orjson.dumps(entry).decode()
