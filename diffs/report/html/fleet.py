"""Draw the table of Clusters or composites, the rollout's stages and the topology."""

from typing import Final

import htpy as h

from diffs.model.fleet import Fate, Verdict
from diffs.model.wording import capitalised, count
from diffs.report.html.listing import Canvas, Draw, total
from diffs.report.html.pieces import action_count, badge, causes, prose, sign, sourced
from diffs.report.overview.fleet import Branch, Fleet, Group, Leaf, OwnerRow, Stage, Tree, Why
from diffs.report.overview.listing import Ref, full_name
from diffs.report.reach import describe_count

_VERDICT_TONES: Final[dict[Verdict, str]] = {
    "created": "create",
    "changed": "update",
    "deleted": "delete",
    "unknown": "warning",
    "error": "danger",
    "paused": "info",
    "pinned": "info",
    "unaffected": "neutral",
}
_FATES: Final[dict[Fate, tuple[str, str]]] = {
    "kept": ("kept", "neutral"),
    "replaced": ("replaced", "replace"),
    "provider-dependent": ("may be replaced", "warning"),
    "held": ("held back", "info"),
    "added": ("added", "create"),
    "removed": ("removed", "delete"),
}


def fleet_table(canvas: Canvas, fleet: Fleet, noun: str) -> h.Element:
    detail = "Machines" if noun == "Cluster" else "Objects"
    return h.table(".table.fleet")[
        h.thead[h.tr[(h.th(scope="col")[name] for name in (noun, "Result", detail, "Why"))]],
        h.tbody[canvas.items(fleet["owners"])],
    ]


def verdict_counts(fleet: Fleet) -> list[h.Element]:
    return [badge(f"{n:,} {verdict}", _VERDICT_TONES[verdict]) for verdict, n in fleet["verdicts"]]


def _owner_link(canvas: Canvas, ref: Ref, label: h.Node) -> h.Element:
    url = canvas.links.filtered(owner=ref["name"], **_in_scope_of(ref))
    return h.a(href=url)[label] if url else canvas.link(ref, label)


def _in_scope_of(ref: Ref) -> dict[str, str]:
    return {"scope": ref["scope"]} if "scope" in ref else {}


def _scope(ref: Ref) -> h.Node:
    return "scope" in ref and h.span(".scope")[ref["scope"]]


def _owner(canvas: Canvas, row: OwnerRow) -> h.Element:
    ref = row["ref"]
    link = _owner_link if row["actions"] else Canvas.link
    note = row["note"] or ("nothing of it changes" if row["verdict"] == "unaffected" else None)
    objects = h.p(".row")[(action_count(action, number) for action, number in row["actions"])]
    return h.tr[
        h.th(scope="row")[
            link(canvas, ref, ref["name"]), h.span(".namespace")[ref["namespace"]], _scope(ref)
        ],
        h.td[badge(row["verdict"], _VERDICT_TONES[row["verdict"]])],
        h.td[canvas.ul(row["groups"]) or objects],
        h.td[
            note and h.p[prose(capitalised(note))],
            canvas.ul(row["reasons"]),
            (h.span(".because")[sourced(cause, canvas.links)] for cause in row["because"]),
        ],
    ]


def _group(_: Canvas, group: Group) -> h.Element:
    fate, tone = _FATES[group["fate"]]
    machines = "?" if group["machines"] is None else f"{group['machines']:,}"
    return h.li[
        h.span[group["name"]],
        " ",
        badge(f"{machines} {fate}", tone),
        " ",
        group["note"] and h.small(".muted")[group["note"]],
    ]


def _reason(canvas: Canvas, why: Why) -> h.Element:
    message = capitalised(why["message"])
    return h.li[
        canvas.link(why["ref"], message) if why["ref"] else message,
        why["groups"] > 1 and h.span(".muted.nowrap")[f" · {count(why['groups'], 'group')}"],
        h.span(".because")[
            why["field"] and [h.code[why["field"]], bool(why["because"]) and " ← "],
            causes(why["because"], canvas.links),
        ],
    ]


def _stage(canvas: Canvas, stage: Stage) -> h.Element:
    sizes = ((stage["control_planes"], "control plane"), (stage["worker_groups"], "worker group"))
    what = " and ".join(count(number, noun) for number, noun in sizes if number)
    caveats = (
        stage["uncounted"] and f"The size of {count(stage['uncounted'], 'group')} is not known.",
        stage["uncertain"] and f"For {count(stage['uncertain'], 'group')}, the provider decides.",
    )
    return h.li[
        h.h3[
            h.span(".stage")[f"Stage {stage['number']}"],
            " ",
            count(stage["machines"], "machine") + (" or more" if stage["uncounted"] else ""),
        ],
        h.p(".muted")[
            f"{what} in {count(stage['clusters'], 'cluster')}. ",
            " ".join(caveat for caveat in caveats if caveat),
        ],
        canvas.ul(stage["reasons"]),
    ]


def _tree(canvas: Canvas, tree: Tree) -> h.Element:
    ref = tree["definition"]
    root = h.div(".node")[h.span(".muted")["No class or Composition"]]
    if ref:
        action = ref["action"] or "unchanged"
        root = h.div(class_=["node", action])[
            h.p(".row.spread")[h.span(".kind")[ref["kind"]], badge(action, action)],
            canvas.link(ref, h.b[full_name(ref)]),
            _scope(ref),
        ]
    return h.li[root, canvas.ul(tree["branches"])]


def _branch(canvas: Canvas, branch: Branch) -> h.Element:
    owners, tone = branch["owners"], _VERDICT_TONES[branch["verdict"]]
    kind = owners["items"][0]["kind"]
    unchanged = (
        branch["unchanged"]
        and h.li[
            h.span(".chip.unchanged")[
                sign("unchanged"), h.span(".kind")[f"{branch['unchanged']:,} unchanged"]
            ]
        ]
    )
    leaves = [*canvas.items(branch["leaves"]), *([unchanged] if unchanged else [])]
    return h.li[
        h.div(class_=["node", tone])[
            h.p(".row.spread")[
                h.span(".kind")[
                    kind, total(owners) > 1 and f" \N{MULTIPLICATION SIGN} {total(owners):,}"
                ],
                badge(branch["verdict"], tone),
            ],
            canvas.ul(owners),
        ],
        bool(leaves) and h.ul(".leaves")[leaves],
    ]


def _member(canvas: Canvas, ref: Ref) -> h.Element:
    return h.li[_owner_link(canvas, ref, ref["name"])]


def _leaf(canvas: Canvas, leaf: Leaf) -> h.Element:
    ref, action = leaf["ref"], leaf["ref"]["action"]
    if leaf["count"] == 1 or action is None:
        return h.li[canvas.chip({**ref, "namespace": None})]
    filtered = canvas.links.filtered(kind=ref["kind"], action=action, **_in_scope_of(ref))
    url = filtered or canvas.links.change(ref["address"])
    return h.li[
        h.a(class_=["chip", action], href=url)[
            sign(action), h.span(".kind")[ref["kind"]], f" {describe_count(action, leaf['count'])}"
        ]
    ]


DRAW: Final[dict[str, Draw]] = {
    "owners": _owner,
    "groups": _group,
    "reasons": _reason,
    "stages": _stage,
    "trees": _tree,
    "branches": _branch,
    "members": _member,
    "leaves": _leaf,
}
