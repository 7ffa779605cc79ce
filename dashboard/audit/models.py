"""Entries hold names as text, so that they outlive what they describe."""

import hashlib
from datetime import UTC
from typing import Any, NoReturn

import orjson
from django.db import models

from diffs.model.values import canonical

GENESIS = "0" * 64


class AppendOnlyError(RuntimeError):
    def __init__(self) -> None:
        super().__init__("Audit entries cannot be changed or deleted.")


class EntryQuerySet(models.QuerySet["Entry"]):
    def update(self, **values: Any) -> NoReturn:
        raise AppendOnlyError

    def delete(self) -> NoReturn:
        raise AppendOnlyError


class Entry(models.Model):
    seq = models.BigIntegerField(primary_key=True)
    at = models.DateTimeField(db_index=True)
    actor = models.CharField(max_length=150, db_index=True)
    action = models.CharField(max_length=40, db_index=True)
    subject = models.TextField(blank=True)
    target = models.CharField(max_length=63, blank=True, db_index=True)
    plan = models.CharField(max_length=40, blank=True, db_index=True)
    reason = models.TextField(blank=True)
    # JSON kept as text: PostgreSQL's jsonb would rewrite numbers, and with them the hash.
    details = models.TextField(default="{}")
    previous_hash = models.CharField(max_length=64)
    hash = models.CharField(max_length=64)

    objects = EntryQuerySet.as_manager()

    class Meta:
        ordering = ["seq"]

    def __str__(self) -> str:
        return f"{self.seq} {self.actor} {self.action}"

    def save(self, **options: Any) -> None:
        if not self._state.adding:
            raise AppendOnlyError
        super().save(**{**options, "force_insert": True})

    def delete(self, *args: Any, **options: Any) -> NoReturn:
        raise AppendOnlyError

    @property
    def facts(self) -> Any:
        """The details as JSON, or as text if someone has damaged them."""
        try:
            return orjson.loads(self.details)
        except orjson.JSONDecodeError:
            return self.details

    def content(self) -> dict[str, Any]:
        """Everything that the hash covers."""
        return {
            "seq": self.seq,
            "at": self.at.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
            "actor": self.actor,
            "action": self.action,
            "subject": self.subject,
            "target": self.target,
            "plan": self.plan,
            "reason": self.reason,
            "details": self.facts,
            "previous_hash": self.previous_hash,
        }

    def computed_hash(self) -> str:
        return hashlib.sha256(canonical(self.content())).hexdigest()

    def document(self) -> dict[str, Any]:
        return {**self.content(), "hash": self.hash}


class Head(models.Model):
    """The one row that says where the chain ends. Writers take turns by locking it.

    `seal` is a keyed MAC folded over every hash so far. Earlier seals are not kept, so without
    the server's key nobody can make the seal of a shortened or recomputed chain.
    """

    id = models.SmallIntegerField(primary_key=True, default=1)
    seq = models.BigIntegerField(default=0)
    hash = models.CharField(max_length=64, default=GENESIS)
    seal = models.CharField(max_length=64, default=GENESIS)

    def __str__(self) -> str:
        return f"{self.seq} {self.hash}"
