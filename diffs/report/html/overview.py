"""Draw the review page above the diffs, in the order of a reviewer's questions."""

from collections.abc import Iterator, Sequence
from typing import Any, Final, NamedTuple

import htpy as h
from markupsafe import Markup

from diffs.model.wording import capitalised, count
from diffs.report.html import fleet, references, scopes
from diffs.report.html.links import Links
from diffs.report.html.listing import Canvas, Draw, total
from diffs.report.html.pieces import (
    action_badge,
    action_count,
    badge,
    because,
    flags,
    prose,
    sourced,
)
from diffs.report.overview.build import Overview
from diffs.report.overview.edits import Edit, Image, Outlier, RepeatedEdit
from diffs.report.overview.findings import RISK_TONES, Finding
from diffs.report.overview.listing import Listing, Ref

_LEGEND: Final = [action_badge(action) for action in ("create", "update", "replace", "delete")]
_FLAGS_MEAN: Final = (
    "HasChanges: anything differs. HasSpecChanges: something under spec differs, "
    "which leaves out labels, a ConfigMap's data and a Role's rules."
)


class _Section(NamedTuple):
    key: str
    title: str
    size: int
    hint: h.Node
    content: h.Node
    folded: bool = False
    # What to show beside the title, if not the size.
    tally: str | None = None

    @property
    def label(self) -> h.Node:
        tally = f"{self.size:,}" if self.tally is None else self.tally
        return [self.title, " ", tally and h.span(".tally")[tally]]


class Review:
    """Draws the parts of the page, which the caller arranges. Only a file needs `pages`."""

    def __init__(
        self, overview: Overview, links: Links, pages: Sequence[Listing[Any]] = ()
    ) -> None:
        self._overview = overview
        self._canvas = Canvas(links, _DRAW, pages)
        self._urgent = [section for section in self._urgent_sections() if section.size]
        self._others = [section for section in self._other_sections() if section.size]

    def verdict(self, status: tuple[str, str] | None = None) -> h.Element:
        """Draw the summary. `status`, a tone and words, replaces the plan's own outcome."""
        overview = self._overview
        tone, outcome = status or _outcome(overview)
        grave = [
            h.a(class_=["badge", RISK_TONES[level]], href="#risks")[count(number, f"{level} risk")]
            for level, number in overview["risk_levels"]
            if level in ("critical", "high")
        ]
        counts = (
            action_count(action, number, self._canvas.links.filtered(action=action))
            for action, number in overview["summary"]
        )
        return h.section(class_=["card verdict", tone], aria_label="Summary")[
            h.p(".row")[h.span(".outcome")[outcome], grave],
            h.h2[overview["headline"]],
            h.div(".row.spread")[
                h.p(".row")[counts],
                flags(overview["has_changes"], overview["has_spec_changes"], _FLAGS_MEAN),
            ],
            self._ignored(),
        ]

    def jump(self) -> h.Fragment:
        sections = [*self._urgent, *self._others]
        links = [h.a(href=f"#{s.key}")[s.label] for s in sections]
        nav = h.nav(".jump.no-print", aria_label="On this page")
        return h.fragment[len(sections) > 1 and nav[links, h.a(href="#changes")["Changes"]]]

    def urgent(self) -> h.Fragment:
        """Draw what the plan touches, what blocks it, and what it destroys or disrupts."""
        return h.fragment[[_section(section) for section in self._urgent]]

    def details(self) -> h.Fragment:
        return h.fragment[[_section(section) for section in self._others]]

    def tree(self) -> h.Fragment:
        """Draw the tree of scopes, owners, kinds and objects. A short plan has none."""
        nodes = self._canvas.ul(self._overview["tree"])
        nav = h.nav(".tree.no-print", aria_label="Changes by scope, owner and kind")
        return h.fragment[nodes and nav[nodes]]

    def _scopes(self) -> _Section:
        o, canvas = self._overview, self._canvas
        others = (
            bool(o["other_scopes_are"])
            and h.details(".others")[
                h.summary[capitalised(o["other_scopes_are"])],
                h.ul(".names")[canvas.items_once_opened(o["other_scopes"])],
            ]
        )
        touched = total(o["scopes"])
        size = touched + total(o["other_scopes"])
        content = [canvas.ul(o["scopes"]), others]
        tally = f"{touched:,} of {size:,}"
        return _Section("scopes", "Scopes", size, "Touched by this plan", content, tally=tally)

    def _topology(self) -> _Section:
        canvas, broken, trees = self._canvas, self._overview["broken"], self._overview["topology"]
        cut = bool(broken["items"]) and h.ul(".trees.broken")[canvas.items(broken)]
        size, legend = total(broken) + total(trees), _LEGEND if trees["items"] else ""
        tally = f"{total(broken):,} broken" if cut else ""
        return _Section("topology", "Topology", size, legend, [cut, canvas.ul(trees)], tally=tally)

    def _ignored(self) -> h.Node:
        fields, objects = self._overview["ignored_fields"], self._overview["ignored"]
        url = self._canvas.links.filtered(action="ignored") or "#ignored"
        return (
            bool(fields)
            and h.p(".muted")[
                f"Ignore rules hide {count(fields, 'changed field')}. An approval covers them. ",
                bool(objects)
                and h.a(href=url)[f"Show {count(objects, 'object')} with no other change"],
            ]
        )

    def _listed(
        self, key: str, title: str, listing: Listing[Any], hint: h.Node = "", folded: bool = False
    ) -> _Section:
        return _Section(key, title, total(listing), hint, self._canvas.ul(listing), folded)

    def _urgent_sections(self) -> Iterator[_Section]:
        o = self._overview
        yield self._scopes()
        applying = "The Flux and Argo CD objects that apply these changes"
        yield self._listed("applications", "Applications", o["applications"], applying)
        yield self._listed("blockers", "Blockers", o["blockers"], "What stops this plan")
        yield self._listed("risks", "Risks", o["risks"], "Worst first")
        yield self._listed("warnings", "Warnings", o["warnings"])
        yield self._listed("no-effect", "No effect", o["no_effect"], "Edits that change nothing")
        yield self._listed("unread", "Unread files", o["unread"], "Changed, but reached no object")

    def _other_sections(self) -> Iterator[_Section]:
        o = self._overview
        for noun, owners in (("Cluster", o["clusters"]), ("Composite", o["composites"])):
            table = fleet.fleet_table(self._canvas, owners, noun)
            size = total(owners["owners"])
            yield _Section(
                f"{noun.lower()}s", f"{noun}s", size, fleet.verdict_counts(owners), table
            )
        yield self._listed("stages", "Rollout stages", o["stages"], "In order, within each cluster")
        yield self._listed("pending", "Pending", o["pending"], "Not created until a value exists")
        yield self._topology()
        yield self._listed("repeats", "Repeated edits", o["repeats"], "Each shown once")
        yield self._listed("images", "Images", o["images"])
        yield self._listed(
            "sources", "Remote sources", o["sources"], "The version that each resolved to"
        )
        yield self._listed("moves", "Moves and imports", o["moves"])
        yield self._listed(
            "drift", "Drift", o["drift"], "Changed outside Terraform since its last run"
        )
        yield self._listed("notes", "Notes", o["notes"], folded=True)


def later_items(listing: Listing[Any], links: Links) -> h.Fragment:
    """Draw a later page of a list, which takes the place of the list's "more" button."""
    return h.fragment[Canvas(links, _DRAW).items(listing)]


def _outcome(overview: Overview) -> tuple[str, str]:
    if overview["has_errors"]:
        return "danger", "✕ Blocked: this plan would not apply as it is"
    if overview["has_unknowns"]:
        return "warning", "? Blocked: part of this plan could not be predicted"
    if overview["has_changes"]:
        return "info", "✓ Nothing blocks this plan"
    if overview["unread"]["items"]:
        return "neutral", "Nothing to apply from the files that were read"
    return "success", "✓ Nothing to apply"


def _section(section: _Section) -> h.Element:
    title = h.h2[section.label]
    classes = ".card.flush.section"
    if section.folded:
        return h.details(classes, id=section.key)[h.summary[title], section.content]
    hint = h.p(".row")[section.hint] if section.hint else None
    return h.section(classes, id=section.key)[h.header[title, hint], section.content]


def _ref(canvas: Canvas, ref: Ref) -> Markup:
    return Markup(f"<li>{canvas.chip(ref)}</li>")


def _finding(canvas: Canvas, finding: Finding) -> h.Element:
    message, refs = finding["message"], finding["refs"]["items"]
    # A sentence that names its only object, and that object's scope, is the link to the object.
    is_link = len(refs) == 1 and refs[0]["name"] in message and refs[0].get("scope", "") in message
    place = finding["place"]
    where = place and [" ", h.span(".muted.small")[sourced(place, canvas.links)]]
    return h.li[
        badge(finding["label"], finding["tone"]),
        h.div[
            h.p[canvas.link(refs[0], prose(message)) if is_link else prose(message), where],
            not is_link and canvas.ul(finding["refs"]),
            canvas.ul(finding["edits"]),
        ],
    ]


def _before_after(before: str | None, after: str | None) -> list[h.Node]:
    if before is None or after is None:
        return ["added ", h.ins[after]] if before is None else ["removed ", h.del_[before]]
    return [h.del_[before], " → ", h.ins[after]]


def _edit_line(edit: Edit) -> list[h.Node]:
    return [h.code[edit["path"]], " ", _before_after(edit["before"], edit["after"])]


def _edit(_: Canvas, edit: Edit) -> h.Element:
    return h.li(".edit")[_edit_line(edit)]


def _repeat(canvas: Canvas, repeat: RepeatedEdit) -> h.Element:
    differing = total(repeat["outliers"])
    return h.li[
        h.p(".edit")[
            badge(count(total(repeat["refs"]), "object"), "info"),
            " ",
            _edit_line(repeat["edit"]),
            bool(where := repeat.get("scopes")) and h.span(".muted")[f" in {where}"],
        ],
        bool(repeat["because"]) and because(repeat["because"], canvas.links),
        canvas.ul(repeat["refs"]),
        bool(differing)
        and h.div(".differs")[
            h.p(".small")[h.b[f"Changed differently in {count(differing, 'object')}"]],
            canvas.ul(repeat["outliers"]),
        ],
    ]


def _outlier(canvas: Canvas, outlier: Outlier) -> h.Element:
    edit = outlier["edit"]
    return h.li(".edit")[
        canvas.chip(outlier["ref"]), " ", edit and _before_after(edit["before"], edit["after"])
    ]


def _image(canvas: Canvas, image: Image) -> h.Element:
    return h.li[
        h.p(".edit")[_before_after(image["before"], image["after"])], canvas.ul(image["refs"])
    ]


_DRAW: Final[dict[str, Draw]] = {
    "refs": _ref,
    "findings": _finding,
    "edits": _edit,
    "repeats": _repeat,
    "outliers": _outlier,
    "images": _image,
    **fleet.DRAW,
    **references.DRAW,
    **scopes.DRAW,
}
