"""A whole plan as one HTML file. It has no script and loads nothing, so it opens anywhere."""

import base64
import hashlib
from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import Final

import htpy as h
from markupsafe import Markup

from diffs.model.plan import Plan
from diffs.model.wording import count
from diffs.report.grouping import Tiers, tiers
from diffs.report.html.changes import change_cards, layout_switch
from diffs.report.html.links import WithinFile
from diffs.report.html.overview import Review
from diffs.report.overview.build import overview_of

_STYLESHEETS: Final = ("theme.css", "review.css", "diff.css")
# A browser lays out only the cards that are open.
_OPEN_CARDS: Final = 30


def render_html(
    plan: Plan,
    title: str = "Plan",
    *,
    facts: Sequence[tuple[str, str]] = (),
    status: tuple[str, str] | None = None,
) -> str:
    """Draw the plan. The dashboard adds `facts` such as the target, and the review's `status`."""
    overview, pages = overview_of(plan)
    review = Review(overview, WithinFile(), pages)
    basis = plan.basis
    where = (
        *facts,
        ("Compared with", overview["compared_with"]),
        ("Strategy", basis.strategy),
        ("Field manager", basis.field_manager),
    )
    return str(
        h.html(lang="en")[
            _head(title),
            h.body[
                h.main(".review")[
                    h.header[
                        h.h1[title],
                        h.dl(".where")[(h.div[h.dt[name], h.dd[value]] for name, value in where)],
                    ],
                    review.verdict(status),
                    review.jump(),
                    review.urgent(),
                    review.details(),
                    h.section("#changes.stack.tight")[_changes(tiers(plan))],
                ]
            ],
        ]
    )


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


def _changes(order: Tiers) -> Iterator[h.Node]:
    if order.distinct:
        yield h.div(".row.spread")[h.h2["Changes"], layout_switch()]
        yield change_cards(order.distinct, _OPEN_CARDS)
    if order.lookalikes:
        yield h.p(".divider")[
            f"{count(len(order.lookalikes), 'more object')} with an edit shown above"
        ]
        yield change_cards(order.lookalikes, 0)
    for name, folded in (("ignored", order.ignored), ("unchanged", order.unchanged)):
        if folded:
            label = count(len(folded), f"{name} object")
            yield h.details(".aside")[h.summary[label], h.div(id=name)[change_cards(folded, 0)]]
