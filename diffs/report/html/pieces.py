"""Draw the small parts that every section of the review page uses."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Final

import htpy as h
from markupsafe import Markup, escape

from diffs.model.change import Action
from diffs.report.html.links import Links
from diffs.report.reach import describe_count

# These tell the actions apart without colour. A small minus would pass for a tilde.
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
# A stored overview has each cause as text. Its place is the whole text, or in brackets at the end.
_PLACE = re.compile(
    r"(?:\A|\()(?P<place>(?P<file>[^():]+?)(?::(?P<line>[0-9]{1,9}))?)"
    r"(?P<old> in the old version)?\)?\Z"
)


def badge(text: str, tone: str = "neutral", title: str | None = None) -> h.Element:
    return h.span(class_=["badge", tone], title=title)[text]


@cache
def action_badge(action: Action) -> Markup:
    return Markup(h.span(class_=["badge action", action])[sign(action), " ", action])


@cache
def sign(action: Action) -> Markup:
    return Markup(h.span(".sign", aria_hidden="true")[SIGNS.get(action, "?")])


@cache
def labelled_sign(action: Action) -> Markup:
    """Draw the sign, and name the action for screen readers."""
    return Markup(h.fragment[sign(action), h.span(".visually-hidden")[f"{action} "]])


@cache
def flags(has_changes: bool, has_spec_changes: bool, title: str | None = None) -> Markup:
    values = (("HasChanges", has_changes), ("HasSpecChanges", has_spec_changes))
    drawn = ([" ", h.span[f"{name} ", h.b["yes"] if value else "no"]] for name, value in values)
    return Markup(h.span(".flags", title=title)[drawn])


def prose(text: str) -> list[h.Node]:
    """Draw a sentence, with the text between backticks as code."""
    parts = text.split("`") if text.count("`") % 2 == 0 else [text]
    return [h.code[part] if n % 2 else part for n, part in enumerate(parts)]


def action_count(action: Action, number: int, url: str | None = None) -> h.Element:
    return (h.a if url else h.span)(class_=["badge", action], href=url)[
        sign(action), f" {describe_count(action, number)}"
    ]


def sourced(cause: str, links: Links, is_old: bool = False) -> Markup:
    """Draw a place, or the text of a Cause, with its file and line as a link if they have one."""
    found = _PLACE.search(cause)
    line = int(found["line"]) if found and found["line"] else None
    if not (found and (url := links.source(found["file"], line, is_old or bool(found["old"])))):
        return escape(cause)
    start, stop = found.span("place")
    link = Markup('<a href="{}" rel="noreferrer">{}</a>').format(url, found["place"])
    return Markup("").join([cause[:start], link, cause[stop:]])


def causes(texts: Iterable[str], links: Links) -> Markup:
    """Draw the first few causes with their links, and count the others."""
    listed = list(texts)
    more = f"; and {len(listed) - _MAX_CAUSES:,} more" if len(listed) > _MAX_CAUSES else ""
    return Markup("; ".join(sourced(cause, links) for cause in listed[:_MAX_CAUSES]) + more)


def because(texts: Iterable[str], links: Links, label: str = "Why") -> Markup:
    return Markup(f'<span class="because"><b>{label} </b>{causes(texts, links)}</span>')


def fetch_button(url: str, label: str, classes: str, replaces: str = "this") -> h.Element:
    """Draw a button that is replaced by the HTML that it fetches."""
    return h.button(
        type="button", class_=classes, hx_get=url, hx_target=replaces, hx_swap="outerHTML"
    )[label]
