"""Small parts that every section of the review page uses."""

from collections.abc import Iterable
from typing import Final

import htpy as h

from diffs.model.change import Action

# So that an action can be told without its colour. A small minus would pass for a tilde.
SIGNS: Final[dict[Action, str]] = {
    "create": "+",
    "update": "~",
    "replace": "±",
    "delete": "✕",
    "unchanged": "=",
    "rejected": "!",
    "read": "≤",
    "forget": "⊘",
}
_MAX_CAUSES: Final = 4


def badge(text: str, tone: str = "neutral", title: str | None = None) -> h.Element:
    return h.span(class_=["badge", tone], title=title)[text]


def action_badge(action: Action) -> h.Element:
    return h.span(class_=["badge action", action])[sign(action), " ", action]


def sign(action: Action) -> h.Element:
    return h.span(".sign", aria_hidden="true")[SIGNS[action]]


def prose(text: str) -> list[h.Node]:
    """A sentence, with what stands between backticks as code."""
    parts = text.split("`") if text.count("`") % 2 == 0 else [text]
    return [h.code[part] if n % 2 else part for n, part in enumerate(parts)]


def action_count(action: Action, number: int, url: str | None = None) -> h.Element:
    label = action if action in ("unchanged", "rejected") else f"to {action}"
    return (h.a if url else h.span)(class_=["badge", action], href=url)[
        sign(action), f" {number:,} {label}"
    ]


def because(causes: Iterable[str], label: str = "Why") -> h.Element:
    listed = list(causes)
    more = len(listed) - _MAX_CAUSES
    return h.span(".because")[
        h.b[f"{label} "], "; ".join(listed[:_MAX_CAUSES]), more > 0 and f"; and {more:,} more"
    ]


def fetch_button(url: str, label: str, classes: str, replaces: str = "this") -> h.Element:
    """A button that gives way to what it fetches."""
    return h.button(
        type="button", class_=classes, hx_get=url, hx_target=replaces, hx_swap="outerHTML"
    )[label]
