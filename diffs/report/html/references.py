"""Draw a broken reference in the topology: the target, and a cut line to each referrer."""

from typing import Final

import htpy as h

from diffs.report.html.listing import Canvas, Draw
from diffs.report.html.pieces import badge
from diffs.report.overview.listing import Ref, full_name
from diffs.report.overview.references import BrokenReference


def _node(canvas: Canvas, ref: Ref, tone: str, label: h.Node, note: str = "") -> h.Element:
    return h.div(class_=["node", tone])[
        h.p(".row.spread")[h.span(".kind")[ref["kind"]], label],
        canvas.link(ref, h.b[full_name(ref)]),
        "scope" in ref and h.span(".scope")[ref["scope"]],
        bool(note) and h.span(".because")[note],
    ]


def _broken(canvas: Canvas, broken: BrokenReference) -> h.Element:
    lack = badge(broken["lack"], "danger")
    return h.li[
        _node(canvas, broken["target"], "danger", lack, broken["because"]),
        h.ul(".branches")[canvas.items(broken["referrers"])],
    ]


def _referrer(canvas: Canvas, ref: Ref) -> h.Element:
    label = badge("✕ broken reference", "danger")
    return h.li[_node(canvas, ref, ref["action"] or "unchanged", label)]


DRAW: Final[dict[str, Draw]] = {"broken": _broken, "referrers": _referrer}
