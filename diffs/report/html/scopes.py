"""Draw the scopes and applications that a plan touches, and the tree of its changes."""

from typing import Final

import htpy as h
from markupsafe import Markup

from diffs.model.scopes import ScopeState
from diffs.model.wording import count
from diffs.report.html.listing import Canvas, Draw
from diffs.report.html.pieces import action_count, badge, labelled_sign
from diffs.report.overview.listing import Ref, full_name
from diffs.report.overview.navigation import Node
from diffs.report.overview.scopes import Application, ScopeRow
from diffs.report.reach import STATE_NAMES, describe_count

_STATE_TONES: Final[dict[ScopeState, str]] = {
    "created": "create",
    "deleted": "danger solid",
    "failed": "danger solid",
}


def _scope(canvas: Canvas, row: ScopeRow) -> h.Element:
    name, state, links = row["name"], row["state"], canvas.links
    url = links.filtered(scope=name) if row["actions"] else None
    is_blocked = row["errors"] > 0 or state == "failed"
    return h.li[
        h.p[
            h.b[h.a(href=url)[name] if url else name],
            h.span(".because")[row["roots"]],
        ],
        h.div[
            h.p(".row")[
                state in STATE_NAMES and badge(STATE_NAMES[state], _STATE_TONES[state]),
                is_blocked
                and h.a(".badge.danger", href="#blockers")[
                    count(row["errors"], "blocker") if row["errors"] else "see the blockers"
                ],
                (
                    action_count(action, number, links.filtered(scope=name, action=action))
                    for action, number in row["actions"]
                ),
            ],
            canvas.ul(row["applications"]),
        ],
    ]


def _application(canvas: Canvas, application: Application) -> h.Element:
    ref, actions = application["ref"], application["actions"]
    content: list[h.Node] = [
        h.span(".kind")[ref["kind"]],
        f" {full_name(ref)}",
        (
            h.span(class_=["amount", action], title=describe_count(action, number))[
                labelled_sign(action), f"{number:,}"
            ]
            for action, number in actions
        ),
    ]
    url = canvas.links.filtered(applied_by=ref["address"])
    return h.li[
        h.a(".chip", href=url)[content] if url else canvas.link(ref, content, classes="chip")
    ]


def _name(_: Canvas, name: str) -> Markup:
    return Markup("<li>{}</li>").format(name)


def _node(canvas: Canvas, node: Node) -> h.Element:
    url = canvas.links.filtered(**node["filters"]) or canvas.links.change(node["first"])
    children = node["children"]
    return h.li[
        h.a(class_=node["action"], href=url)[
            labelled_sign(node["action"]),
            h.span[node["kind"] and [h.span(".kind")[node["kind"]], " "], node["name"]],
            h.span(".tally")[f"{node['count']:,}"],
        ],
        h.details(open=node["is_open"])[
            h.summary(aria_label=f"Contents of {node['name']}"),
            h.ul(class_=children["name"])[canvas.items_once_opened(children)],
        ],
    ]


def _object(canvas: Canvas, ref: Ref) -> Markup:
    address, action = ref["address"], ref["action"] or "unchanged"
    url = canvas.links.filtered(address=address) or canvas.links.change(address)
    html = Markup('<li><a class="{}" href="{}">{}<span>{}</span></a></li>')
    return html.format(action, url, labelled_sign(action), full_name(ref))


DRAW: Final[dict[str, Draw]] = {
    "scopes": _scope,
    "applications": _application,
    "names": _name,
    "nodes": _node,
    "objects": _object,
}
