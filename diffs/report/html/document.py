"""Draw a whole plan as one HTML file, which has no script and loads nothing."""

import base64
import hashlib
from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import Final

import htpy as h
from markupsafe import Markup

from diffs.model.invisible import spell_out
from diffs.model.plan import Plan
from diffs.model.wording import count
from diffs.report.cards import CardContexts
from diffs.report.grouping import Grouping, group_changes
from diffs.report.html.changes import body, body_without_diff, card, layout_switch
from diffs.report.html.links import WithinFile
from diffs.report.html.overview import Review
from diffs.report.overview.build import overview_of

_STYLESHEETS: Final = ("theme.css", "review.css", "diff.css")
# A browser lays out only the cards that are open.
_OPEN_CARDS: Final = 30
# After this many, a card that repeats an edit links to the edit and has no diff of its own.
_LOOKALIKES_WITH_DIFFS: Final = 200
_CHUNK_CHARACTERS: Final = 32_000


def render_html(
    plan: Plan,
    title: str = "Plan",
    *,
    facts: Sequence[tuple[str, str]] = (),
    status: tuple[str, str] | None = None,
) -> str:
    """Draw the plan. The dashboard adds `facts` such as the target, and the review's `status`."""
    return "".join(stream_html(plan, title, facts=facts, status=status))


def stream_html(
    plan: Plan,
    title: str = "Plan",
    *,
    facts: Sequence[tuple[str, str]] = (),
    status: tuple[str, str] | None = None,
) -> Iterator[str]:
    """Yield what `render_html` returns, in chunks. Each card is drawn only when it is due."""
    waiting: list[str] = []
    size = 0
    for piece in _document(plan, title, facts, status).iter_chunks():
        waiting.append(piece)
        size += len(piece)
        if size >= _CHUNK_CHARACTERS:
            yield spell_out("".join(waiting))
            waiting, size = [], 0
    yield spell_out("".join(waiting))


def _document(
    plan: Plan, title: str, facts: Sequence[tuple[str, str]], status: tuple[str, str] | None
) -> h.Element:
    grouping = group_changes(plan)
    overview, pages = overview_of(plan, grouping)
    review = Review(overview, WithinFile(), pages)
    basis = plan.basis
    where = (
        *facts,
        ("Built", overview["built"]),
        ("Compared with", overview["compared_with"]),
        ("Strategy", basis.strategy),
        ("Field manager", basis.field_manager),
    )
    return h.html(lang="en")[
        _head(title),
        h.body[
            h.main(".review")[
                h.header[
                    h.h1[title],
                    h.dl(".where")[
                        (h.div[h.dt[name], h.dd[value]] for name, value in where if value)
                    ],
                ],
                review.verdict(status),
                review.jump(),
                review.urgent(),
                review.details(),
                h.div("#changes.browse")[
                    review.tree(), h.section(".stack.tight")[_changes(plan, grouping)]
                ],
            ]
        ],
    ]


def _head(title: str) -> h.Element:
    assets = files(__package__) / "assets"
    css = "".join((assets / name).read_text(encoding="utf-8") for name in _STYLESHEETS)
    digest = base64.b64encode(hashlib.sha256(css.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"
    return h.head[
        h.meta(charset="utf-8"),
        h.meta(http_equiv="Content-Security-Policy", content=policy),
        h.meta(name="viewport", content="width=device-width, initial-scale=1"),
        h.title[f"{title} · topoplan"],
        h.style[Markup(css)],
    ]


def _changes(plan: Plan, grouping: Grouping) -> Iterator[h.Node]:
    contexts = CardContexts(plan, grouping)
    if grouping.edits:
        yield h.div(".row.spread")[h.h2["Changes"], layout_switch()]
        yield h.div(".changes")[_first_cards(grouping, contexts)]
    if lookalikes := len(grouping.lookalikes):
        yield h.p(".divider")[f"{count(lookalikes, 'more object')} with an edit shown above"]
        yield h.div(".changes")[_lookalike_cards(grouping, contexts)]
    for name, folded in (("ignored", grouping.ignored), ("unchanged", grouping.unchanged)):
        if folded:
            cards = (card(c, body(c, WithinFile(), context=contexts.of(c)), False) for c in folded)
            label = count(len(folded), f"{name} object")
            yield h.details(".aside")[h.summary[label], h.div(".changes", id=name)[cards]]


def _first_cards(grouping: Grouping, contexts: CardContexts) -> Iterator[h.Node]:
    for position, edit in enumerate(grouping.edits):
        context = contexts.of(edit.first)
        if "heading" in context:
            yield h.h3(".divider")[context["heading"]]
        content = body(edit.first, WithinFile(), context=context)
        yield card(edit.first, content, is_open=position < _OPEN_CARDS)


def _lookalike_cards(grouping: Grouping, contexts: CardContexts) -> Iterator[Markup]:
    lookalikes = ((change, edit.first) for edit in grouping.edits for change in edit.changes[1:])
    for position, (change, first) in enumerate(lookalikes):
        if position < _LOOKALIKES_WITH_DIFFS:
            content = body(change, WithinFile(), context=contexts.of(change))
        else:
            content = body_without_diff(change, WithinFile(), contexts.of(change), first)
        yield card(change, content, is_open=False)
