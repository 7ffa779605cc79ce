"""Draws listings, with a way to reach the items that are on later pages."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import htpy as h

from diffs.report.html.links import Links, anchor
from diffs.report.html.pieces import fetch_button, sign
from diffs.report.overview.listing import Listing, Ref

Draw: TypeAlias = Callable[["Canvas", Any], h.Element]


@dataclass(frozen=True)
class Canvas:
    """`draw` has a function for each name of listing. `pages` is needed where none is fetched."""

    links: Links
    draw: Mapping[str, Draw]
    pages: Sequence[Listing[Any]] = ()

    def items(self, listing: Listing[Any]) -> list[h.Element]:
        """List items or table rows, for the caller to wrap."""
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

    def ul(self, listing: Listing[Any]) -> h.Node:
        return bool(listing["items"]) and h.ul(class_=listing["name"])[self.items(listing)]

    def link(self, ref: Ref, *content: h.Node, classes: str | None = None) -> h.Element:
        """A link to the object's change, if the plan has one."""
        if ref["action"] is None:
            return h.span(class_=classes)[content]
        address = ref["address"]
        return h.a(class_=classes, href=self.links.change(address), data_change=anchor(address))[
            content
        ]

    def chip(self, ref: Ref) -> h.Element:
        action = ref["action"]
        return self.link(
            ref,
            action and [sign(action), h.span(".visually-hidden")[f"{action} "]],
            h.span(".kind")[ref["kind"]], " ", full_name(ref),
            classes=f"chip {action or 'neutral'}",
        )  # fmt: skip

    def _later(self, listing: Listing[Any]) -> Iterator[h.Element]:
        while listing["next"] is not None:
            listing = self.pages[listing["next"]]
            yield from (self.draw[listing["name"]](self, item) for item in listing["items"])


def full_name(ref: Ref) -> str:
    return f"{ref['namespace']}/{ref['name']}" if ref["namespace"] else ref["name"]


def total(listing: Listing[Any]) -> int:
    return len(listing["items"]) + listing["rest"]
