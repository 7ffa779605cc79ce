"""The card of one change: a heading that is always drawn, and a body that can come later."""

from collections.abc import Iterable, Sequence
from typing import Final, Protocol, cast

import htpy as h
from markupsafe import Markup

from diffs.model.change import Action, Change
from diffs.model.errors import place
from diffs.report.html.links import Links, WithinFile, anchor
from diffs.report.html.pieces import action_badge
from diffs.report.html.side_by_side import PAGE_ROWS, Diff
from diffs.report.overview.listing import shown_as
from diffs.report.remarks import placeholders, remarks

_FIDELITY: Final = {
    "server": "Checked by the API server",
    "emulated": "Server behaviour emulated",
    "approximate": "Approximate: no schema was at hand",
    "unknown": "Result unknown",
}
_MAX_RESTARTS: Final = 20
_PRODUCERS: Final = {"cluster-api": "Cluster API", "crossplane": "Crossplane"}


class Heading(Protocol):
    """What a closed card shows. A stored row can supply this without its diff."""

    @property
    def address(self) -> str: ...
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


def change_cards(changes: Iterable[Change], open_first: int | None = None) -> Markup:
    """Cards that hold their whole diff. All of them are open, unless `open_first` is given."""
    cards = (
        h.details(".change", id=anchor(change.address), open=open_first is None or n < open_first)[
            summary(change), body(change, WithinFile())
        ]
        for n, change in enumerate(changes)
    )
    return Markup(h.div(".changes")[cards])


def summary(heading: Heading, note: h.Node = None) -> h.Element:
    kind, namespace, name = shown_as(heading.address, heading.kind, heading.namespace, heading.name)
    return h.summary[
        action_badge(cast(Action, heading.action)),
        h.span(".name")[
            h.span(".kind")[kind], " ", namespace and h.span(".muted")[f"{namespace}/"], h.b[name]
        ],
        note,
        flags(heading.has_changes, heading.has_spec_changes),
    ]


def flags(has_changes: bool, has_spec_changes: bool, title: str | None = None) -> h.Element:
    values = (("HasChanges", has_changes), ("HasSpecChanges", has_spec_changes))
    return h.span(".flags", title=title)[
        ([" ", h.span[f"{name} ", h.b["yes"] if value else "no"]] for name, value in values)
    ]


def body(change: Change, links: Links, rows: int = PAGE_ROWS) -> Markup:
    said = [h.li(class_=["alert", tone])[text] for tone, text in remarks(change)]
    if restarted := change.details.get("restarts"):
        said.append(_restarts(restarted, links))
    return Markup(
        h.div(".body")[
            h.p(".origin")[
                (h.span[fact] for fact in _facts(change) if fact),
                h.a(".no-print", href=links.change(change.address))["Link"],
            ],
            bool(said) and h.ul(".remarks")[said],
            Diff(change, links).whole(rows),
        ]
    )


def _restarts(addresses: Sequence[str], links: Links) -> h.Element:
    named = (
        [n > 0 and ", ", h.a(href=links.change(address), data_change=anchor(address))[address]]
        for n, address in enumerate(addresses[:_MAX_RESTARTS])
    )
    more = len(addresses) - _MAX_RESTARTS
    return h.li(".alert.warning")[
        "Its name changes with its content, which restarts the pods of ",
        named,
        f" and {more:,} more." if more > 0 else ".",
    ]


def _facts(change: Change) -> tuple[str | None, ...]:
    origin = change.origin
    where = place(origin.file, origin.line)
    if origin.by == "terraform":
        return "Terraform", where
    derived = None
    if producer := _PRODUCERS.get(origin.by):
        role = f" ({origin.role})" if origin.role else ""
        derived = f"Derived by {producer} for {origin.owner}{role}"
    previous = change.details.get("previous_name")
    return (
        derived,
        where,
        previous and f"In place of {previous}",
        *placeholders(change),
        _FIDELITY[change.fidelity],
    )


def layout_switch(chosen: str = "split") -> h.Element:
    """The stylesheet reads these two buttons, so switching needs no script."""
    return h.fieldset(".layout.no-print")[
        h.legend(".visually-hidden")["Layout of diffs"],
        (
            h.label[h.input(type="radio", name="view", value=value, checked=value == chosen), label]
            for value, label in (("split", "Side by side"), ("unified", "Unified"))
        ),
    ]
