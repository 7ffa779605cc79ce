"""Draw the card of one change: a summary that is always there, and a body that can load later.

Cards are joined as strings, because an export has thousands and htpy would take most of its time.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Final, Protocol, cast

import htpy as h
from markupsafe import Markup, escape

from diffs.model.change import Action, Change
from diffs.model.producers import is_template_line
from diffs.model.provenance import Cause
from diffs.model.scopes import without_scope
from diffs.report.cards import CardContext
from diffs.report.html.links import Links, WithinFile, anchor
from diffs.report.html.pieces import action_badge, flags, sourced
from diffs.report.html.side_by_side import PAGE_ROWS, Diff
from diffs.report.overview.listing import Ref, full_name, shown_as
from diffs.report.remarks import placeholders, remarks

_FIDELITY: Final = {
    "server": "Checked by the API server",
    "emulated": "Server behaviour emulated",
    "approximate": "Approximate: there is no schema for this kind",
    "unknown": "Result unknown",
}
_MAX_RESTARTS: Final = 20


class Heading(Protocol):
    """What a closed card shows. A stored row can supply this without its diff."""

    @property
    def address(self) -> str: ...
    @property
    def scope(self) -> str | None: ...
    @property
    def action(self) -> str: ...
    @property
    def kind(self) -> str: ...
    @property
    def namespace(self) -> str | None: ...
    @property
    def name(self) -> str: ...
    @property
    def has_changes(self) -> bool: ...
    @property
    def has_spec_changes(self) -> bool: ...


def change_cards(changes: Iterable[Change]) -> Markup:
    """Draw open cards that hold their whole diff."""
    cards = (card(change, body(change, WithinFile()), True) for change in changes)
    return Markup(h.div(".changes")[cards])


def card(change: Change, content: Markup, is_open: bool) -> Markup:
    start = f'<details class="change" id="{anchor(change.address)}"{" open" if is_open else ""}>'
    return Markup(f"{start}{summary(change)}{content}</details>")


def summary(heading: Heading, note: h.Element | None = None) -> Markup:
    address = without_scope(heading.scope or None, heading.address)
    kind, namespace, name = shown_as(address, heading.kind, heading.namespace, heading.name)
    within = f'<span class="muted">{escape(namespace)}/</span>' if namespace else ""
    scope = f' <span class="scope">{escape(heading.scope)}</span>' if heading.scope else ""
    return Markup(
        f'<summary>{action_badge(cast(Action, heading.action))}<span class="name">'
        f'<span class="kind">{escape(kind)}</span> {within}<b>{escape(name)}</b>{scope}</span>'
        f"{note or ''}{flags(heading.has_changes, heading.has_spec_changes)}</summary>"
    )


def body(
    change: Change, links: Links, rows: int = PAGE_ROWS, context: CardContext | None = None
) -> Markup:
    return _body(change, links, context or CardContext(), Diff(change, links).whole(rows))


def body_without_diff(change: Change, links: Links, context: CardContext, like: Change) -> Markup:
    """Draw a body that links to the change `like`, which shows the same edit."""
    link = _link(like.address, f"The same edit is shown for {like.address}.", links)
    return _body(change, links, context, f'<p class="origin see">{link}</p>')


def _body(change: Change, links: Links, context: CardContext, diff: str) -> Markup:
    facts = "".join(f"<span>{escape(fact)}</span>" for fact in _facts(change, links) if fact)
    own_link = f'<a class="no-print" href="{escape(links.change(change.address))}">Link</a>'
    chain = _chain(change, context["chain"], links) if "chain" in context else ""
    said = "".join(
        f'<li class="alert {tone}">{html}</li>' for tone, html in _remarks(change, links, context)
    )
    listed = f'<ul class="remarks">{said}</ul>' if said else ""
    return Markup(
        f'<div class="body"><p class="origin">{facts}{own_link}</p>{chain}{listed}{diff}</div>'
    )


def _chain(change: Change, owners: Sequence[Ref], links: Links) -> str:
    def step(ref: Ref) -> str:
        name = f"{ref['kind']} {full_name(ref)}"
        return _link(ref["address"], name, links) if ref["action"] else escape(name)

    steps = [*map(step, owners), escape(f"{change.kind} {change.name}")]
    return f'<p class="chain">Applied through {" → ".join(steps)}</p>'


def _remarks(change: Change, links: Links, context: CardContext) -> Iterator[tuple[str, str]]:
    yield from ((tone, escape(text)) for tone, text in remarks(change))
    if restarted := change.details.get("restarts"):
        named = (_link(a, without_scope(change.scope, a), links) for a in restarted[:_MAX_RESTARTS])
        more = len(restarted) - _MAX_RESTARTS
        pods = ", ".join(named) + (f" and {more:,} more" if more > 0 else "")
        yield "warning", f"Its name changes with its content, which restarts the pods of {pods}."
    if repetition := context.get("repetition"):
        yield "neutral", escape(repetition)
    for sentence, address in context.get("exceptions", ()):
        yield "warning", _link(address, sentence, links)


def _link(address: str, text: str, links: Links) -> str:
    url = escape(links.change(address))
    return f'<a href="{url}" data-change="{anchor(address)}">{escape(text)}</a>'


def _facts(change: Change, links: Links) -> tuple[str | None, ...]:
    origin, producer = change.origin, change.producer
    is_old = change.action == "delete" and is_template_line(origin)
    is_gone = change.action in ("delete", "forget") and origin.by == "input"
    where = sourced(str(Cause(origin.file, origin.line, old_version=is_old)), links, is_gone)
    if not producer.is_kubernetes:
        return producer.label, where
    role = f" ({origin.role})" if origin.role else ""
    previous = change.details.get("previous_name")
    return (
        producer.owner_noun and f"Derived by {producer.label} for {origin.owner}{role}",
        where,
        previous and f"In place of {previous}",
        *placeholders(change),
        _FIDELITY.get(change.fidelity),
    )


def layout_switch(chosen: str = "split") -> h.Element:
    """Draw the two layout buttons. The stylesheet reads them, so switching needs no script."""
    return h.fieldset(".layout.no-print")[
        h.legend(".visually-hidden")["Layout of diffs"],
        (
            h.label[h.input(type="radio", name="view", value=value, checked=value == chosen), label]
            for value, label in (("split", "Side by side"), ("unified", "Unified"))
        ),
    ]
