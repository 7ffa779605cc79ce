"""Writes the `text` of a message: the one line that a chat service shows."""

from typing import Any

from diffs.model.wording import count
from diffs.report.terminal import printable

# A code span turns off Markdown. Slack still reads <!channel> and <url|label> inside one, and no
# escape works in both Slack and Markdown, so these characters become lookalikes.
_LOOKALIKES = str.maketrans(
    {
        "`": "'",
        "<": "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}",
        ">": "\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}",
        "@": "\N{FULLWIDTH COMMERCIAL AT}",
        "[": "\N{FULLWIDTH LEFT SQUARE BRACKET}",
        "]": "\N{FULLWIDTH RIGHT SQUARE BRACKET}",
    }
)
_APPLY_ENDINGS = {
    "applied": "was applied",
    "applied-differs": "was applied, but the cluster differs from it",
    "manifests-only": "was applied without its Terraform plan",
    "partly-applied": "is partly applied: an apply failed halfway",
}


def chat_text(event: str, data: dict[str, Any]) -> str:
    plan, drift = data.get("plan"), data.get("drift")
    if drift:
        news = f"has drifted in {count(drift['objects'], 'object')}"
        news = news if event == "drift.started" else "no longer drifts"
        return f"Target {_quoted(drift['target'])} {news}. {drift['url']}"
    if not plan:
        return f"A {event} from topoplan{_by(data.get('by'))}."
    target = f" for {_quoted(plan['target'])}" if plan["target"] else ""
    subject = f"Plan {plan['id']} {_quoted(plan['title'])}{target}"
    return f"{subject} {_what_happened(event, data)}. {plan['url']}"


def _what_happened(event: str, data: dict[str, Any]) -> str:
    review = data.get("review", {})
    if event == "plan.needs_review":
        again = ", since its approval expired" if review["state"] == "expired" else ""
        return f"by {_quoted(data['plan']['author'])} needs review{again}"
    if event == "plan.decided":
        if data["plan"]["state"] == "denied":
            return "is denied by a rule"
        if review.get("basis") == "reviews" and not data["by"]:
            return "is approved under its target's changed rules"
        if review["state"] == "approved" and review["override"]:
            return f"was let through without its approvals{_by(review['override']['by'])}"
        return f"was {review['state']}{_by(data['by'])}" if data["by"] else "needs no approval"
    if event == "plan.applied":
        why = "it is stale" if data["result"]["status"] == "stale" else "the apply failed"
        return _APPLY_ENDINGS.get(data["plan"]["state"], f"was not applied: {why}")
    return f"has the event {_quoted(event)}"


def _by(user: str | None) -> str:
    return f" by {_quoted(user)}" if user else ""


def _quoted(text: str) -> str:
    """Returns a user's text in a form that can neither mention anybody nor hide a link."""
    return f"`{printable(' '.join(text.split())).translate(_LOOKALIKES)}`"
