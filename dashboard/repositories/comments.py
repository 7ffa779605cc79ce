"""Writes the one comment of a pull request, and keeps it to one."""

import hashlib
import hmac
from collections.abc import Sequence
from dataclasses import replace
from typing import Final

import orjson
from django.db.models import F

from dashboard.core.crypto import derive_key
from dashboard.core.jobs.models import Status
from dashboard.plans.models import Plan
from dashboard.plans.results import stored_json
from dashboard.repositories.errors import MissingError
from dashboard.repositories.forges.base import Forge
from dashboard.repositories.models import PullRequest
from dashboard.repositories.statuses import Verdict
from diffs.report.document import plan_from_json
from diffs.report.markdown import LIMIT, plain_text, render_markdown

_SIGNS: Final = {"success": "✅", "pending": "⏳", "failure": "❌"}
_SMALLEST_SHARE: Final = 6000
_ROOM_FOR_NOTES: Final = 300
_MOST_ROWS: Final = 50


def key_of(pull: PullRequest, verdicts: Sequence[Verdict]) -> str:
    """Identify what the comment would say, without the cost of writing it."""
    facts = [(v.context, v.status, v.is_limited, v.plan and v.plan.erased_at) for v in verdicts]
    return hashlib.sha256(ascii([pull.head, facts]).encode()).hexdigest()


def write(pull: PullRequest, verdicts: Sequence[Verdict]) -> str:
    """Write the comment within the smallest limit of any forge, which is GitHub's."""
    reached = [verdict for verdict in verdicts if verdict.plan]
    parts = [f"{_marker(pull)}\n**topoplan** for commit {pull.head}\n"]
    if reached:
        parts.append("\n| Target | Status | Plan |\n|---|---|---|\n")
        parts += map(_row, reached[:_MOST_ROWS])
    if len(reached) > _MOST_ROWS:
        parts.append(f"\nThe commit statuses link to {len(reached) - _MOST_ROWS:,} more plans.\n")
    if unreached := [verdict.target.name for verdict in verdicts if not verdict.plan]:
        parts.append(f"\nNot reached: {plain_text(', '.join(unreached))}.\n")
    shown = [v.plan for v in reached if v.plan and not (v.is_limited or v.plan.erased_at)]
    room = LIMIT - _ROOM_FOR_NOTES - len("".join(parts).encode())
    for number, plan in enumerate(shown):
        if room < _SMALLEST_SHARE:
            parts.append("\n> **Cut to fit.** The links above lead to the other plans.\n")
            break
        parts.append(_section(plan, max(room // (len(shown) - number), _SMALLEST_SHARE)))
        room -= len(parts[-1].encode())
    return "".join(parts)


def publish(forge: Forge, pull: PullRequest, verdicts: Sequence[Verdict]) -> None:
    """Edit the comment, or add it if there is none."""
    pull.store(comment_key="")
    if comment_id := _find(forge, pull):
        try:
            forge.edit_comment(pull.number, comment_id, write(pull, verdicts))
        except MissingError:
            # A forge also answers so while the token cannot see the repository. Then this raises.
            if any(comment.id == comment_id for comment in forge.comments(pull.number)):
                raise
            _forget(pull)
            comment_id = None
    comment_id = comment_id or forge.add_comment(pull.number, write(pull, verdicts))
    pull.store(comment_id=comment_id, comment_key=key_of(pull, verdicts))


def erase(forge: Forge, pull: PullRequest) -> None:
    """Delete the comment. Editing it would leave the content in its history."""
    try:
        if comment_id := _find(forge, pull):
            forge.delete_comment(pull.number, comment_id)
    except MissingError:
        forge.describe()  # Raises if it is the repository that the token cannot see.
    _forget(pull)
    PullRequest.objects.filter(pk=pull.pk).update(erasures=F("erasures") - pull.erasures)


def _find(forge: Forge, pull: PullRequest) -> int | None:
    """Also find a comment that was added just before a crash, or whose answer was lost."""
    if pull.comment_id:
        return pull.comment_id
    marked = (c.id for c in forge.comments(pull.number) if (c.body or "").startswith(_marker(pull)))
    return min(marked, default=None)


def _marker(pull: PullRequest) -> str:
    """Nobody can guess the marker, so the first comment that has it is topoplan's."""
    name = ascii([pull.repository.name, pull.number, pull.comment_serial])
    return f"<!-- topoplan {hmac.digest(derive_key('comments'), name.encode(), 'sha256').hex()} -->"


def _forget(pull: PullRequest) -> None:
    pull.store(comment_id=None, comment_key="", comment_serial=pull.comment_serial + 1)


def _row(verdict: Verdict) -> str:
    assert verdict.plan
    state, description, url = verdict.status
    said = "" if verdict.is_limited else f"{_SIGNS[state]} {plain_text(description)}"
    return f"| {plain_text(verdict.target.name)} | {said} | [Plan {verdict.plan.pk}]({url}) |\n"


def _section(plan: Plan, limit: int) -> str:
    if plan.status == Status.FAILED:
        title = plain_text(f"{plan.target}: no plan could be made")
        return f"\n## {title}\n\n> {plain_text(plan.error)}\n"
    result = plan_from_json(orjson.loads(stored_json(plan)))
    result = replace(result, headline=f"{plan.target}: {result.headline}")
    cautions = [("Caution", sentence) for sentence in plan.git.get("caveats", ())]
    return f"\n{render_markdown(result, facts=cautions, limit=limit - 1)}"
