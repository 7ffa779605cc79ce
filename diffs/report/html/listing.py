"""Draw listings, with a way to reach the items that are on later pages."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import htpy as h
from markupsafe import Markup, escape

from diffs.report.html.links import Links, anchor
from diffs.report.html.pieces import fetch_button, labelled_sign
from diffs.report.overview.listing import Listing, Ref, full_name

Draw: TypeAlias = Callable[["Canvas", Any], h.Node]


@dataclass(frozen=True)
class Canvas:
    """`draw` maps a listing's name to its item's function. A file holds its `pages` itself."""

    links: Links
    draw: Mapping[str, Draw]
    pages: Sequence[Listing[Any]] = ()

    def items(self, listing: Listing[Any]) -> list[h.Node]:
        """Draw the list items or table rows. The caller wraps them."""
        drawn = [self.draw[listing["name"]](self, item) for item in listing["items"]]
        if listing["next"] is None:
            return drawn
        label = f"{listing['rest']:,} more"
        in_table = listing["name"] == "owners"
        if url := self.links.page(listing["name"], listing["next"]):
            button = fetch_button(url, label, "button quiet small", "closest .rest")
            return [
                *drawn,
                h.tr(".rest")[h.td(colspan=4)[button]] if in_table else h.li(".rest")[button],
            ]
        later = list(self._later(listing))
        if in_table:
            return drawn + later
        return [
            *drawn,
            h.li(".rest")[h.details[h.summary[label], h.ul(class_=listing["name"])[later]]],
        ]

    def items_once_opened(self, listing: Listing[Any]) -> list[h.Node]:
        """Draw the items of a folded list. A server's page fetches them when the fold opens."""
        if listing["items"] or listing["next"] is None:
            return self.items(listing)
        url = self.links.page(listing["name"], listing["next"])
        if url is None:
            return list(self._later(listing))
        trigger = "toggle from:closest details"
        return [h.li(".muted", hx_get=url, hx_trigger=trigger, hx_swap="outerHTML")["Loading…"]]

    def ul(self, listing: Listing[Any]) -> h.Node:
        return bool(listing["items"]) and h.ul(class_=listing["name"])[self.items(listing)]

    def link(self, ref: Ref, *content: h.Node, classes: str | None = None) -> h.Element:
        """Link to the object's change, if the plan has a change for that object."""
        if ref["action"] is None:
            return h.span(class_=classes)[content]
        address = ref["address"]
        return h.a(class_=classes, href=self.links.change(address), data_change=anchor(address))[
            content
        ]

    def chip(self, ref: Ref) -> Markup:
        """Draw an object's name as a link. It is a string because an export has thousands."""
        address, action, scope = ref["address"], ref["action"], ref.get("scope")
        name = f'<span class="kind">{escape(ref["kind"])}</span> {escape(full_name(ref))}'
        name += f' <span class="scope">{escape(scope)}</span>' if scope else ""
        if action is None:
            return Markup(f'<span class="chip neutral">{name}</span>')
        link = f'href="{escape(self.links.change(address))}" data-change="{anchor(address)}"'
        return Markup(f'<a class="chip {escape(action)}" {link}>{labelled_sign(action)}{name}</a>')

    def _later(self, listing: Listing[Any]) -> Iterator[h.Node]:
        while listing["next"] is not None:
            listing = self.pages[listing["next"]]
            yield from (self.draw[listing["name"]](self, item) for item in listing["items"])


def total(listing: Listing[Any]) -> int:
    return len(listing["items"]) + listing["rest"]
