"""A whole plan as one HTML file. It has no script and loads nothing, so it opens anywhere."""

import base64
import hashlib
from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import Final

import htpy as h
from markupsafe import Markup

from diffs.model.change import Change
from diffs.model.plan import Plan
from diffs.report.html.changes import change_cards, layout_switch
from diffs.report.html.links import WithinFile
from diffs.report.html.overview import BASELINES, Review
from diffs.report.html.pieces import count
from diffs.report.overview.whole import overview_of
from diffs.report.sections import review_order

_STYLESHEETS: Final = ("theme.css", "review.css", "diff.css")
# A browser lays out only the cards that are open.
_OPEN_CARDS: Final = 30


def render_html(plan: Plan, title: str = "Plan", notices: Sequence[str] = ()) -> str:
    """`notices` are sentences to show first, such as that an approval was overridden."""
    overview, pages = overview_of(plan)
    review = Review(overview, WithinFile(), pages)
    basis = plan.basis
    where = (
        ("Compared with", BASELINES[basis.baseline]),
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
                    (h.p(".alert.warning")[notice] for notice in notices),
                    review.verdict(),
                    review.jump(),
                    review.urgent(),
                    review.details(),
                    h.section("#changes.stack.tight")[_changes(review_order(plan))],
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


def _changes(changes: Sequence[Change]) -> Iterator[h.Node]:
    if listed := [change for change in changes if change.is_notable and not change.ignored]:
        yield h.div(".row.spread")[h.h2["Changes"], layout_switch()]
        yield change_cards(listed, _OPEN_CARDS)
    for name, folded in (
        ("ignored", [change for change in changes if change.ignored]),
        ("unchanged", [change for change in changes if not change.is_notable]),
    ):
        if folded:
            label = count(len(folded), f"{name} object")
            yield h.details(".aside")[h.summary[label], h.div(id=name)[change_cards(folded, 0)]]
