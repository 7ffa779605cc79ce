"""Interpret the API server's refusal of a write or a dry run."""

import re
from typing import Final, Literal, TypeAlias

from diffs.kube.connection import Response
from diffs.model.change import Conflict
from diffs.model.outcome import Notice
from diffs.model.values import Object, as_list, dig

Refusal: TypeAlias = Literal["no-rights", "no-namespace", "no-verdict", "rejected"]

# Only a server-side apply refuses two list items of one key, such as two env entries of one name.
DUPLICATE_KEYS: Final = "duplicate entries for key"
_NO_RIGHTS = re.compile(r'User ".*" cannot (patch|create|delete) resource')
# The field manager reports faults of the object itself with status 500.
_OBJECT_AT_FAULT = re.compile(r"failed to (create (typed|manager)|convert (new|merged)|prune)")
_MANAGER = re.compile(r'conflict with "((?:[^"\\]|\\.)*)"')


def classify(response: Response) -> Refusal:
    message = response.message
    if "admission webhook" in message and "denied the request" in message:
        return "rejected"
    if response.status == 403 and _NO_RIGHTS.search(message):
        return "no-rights"
    if response.not_found and dig(response.body, "details", "kind") == "namespaces":
        return "no-namespace"
    if response.body.get("kind") != "Status":
        # Not the API server's own answer: a gateway in front of it may allow only reads.
        return "no-rights" if response.status in (403, 405) else "no-verdict"
    if response.status >= 500 and not _OBJECT_AT_FAULT.match(message):
        return "no-verdict"
    return "no-verdict" if "does not support dry run" in message else "rejected"


def emulated_notice(why: str) -> Notice:
    return Notice("note", "emulated", f"Previewed by emulation, without admission checks: {why}.")


def unknown_notice(why: str) -> Notice:
    message = f"The server gave no final verdict, so this is emulated: {why.rstrip('.')}."
    return Notice("error", "unknown-dry-run", message)


def conflicts_in(response: Response) -> tuple[Conflict, ...]:
    found = {
        (re.sub(r"\\(.)", r"\1", match[1]), str(cause.get("field")))
        for cause in _causes(response)
        if cause.get("reason") == "FieldManagerConflict"
        and (match := _MANAGER.match(str(cause.get("message"))))
    }
    return tuple(Conflict(*conflict) for conflict in sorted(found))


def precondition_failed(response: Response) -> bool:
    """Tell whether the object was changed, created or deleted since it was read."""
    return response.status == 409 and not conflicts_in(response)


def _causes(response: Response) -> list[Object]:
    causes = as_list(dig(response.body, "details", "causes"))
    return [cause for cause in causes if isinstance(cause, dict)]
