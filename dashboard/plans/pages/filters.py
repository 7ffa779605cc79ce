"""Reads from the URL which changes the plan page lists."""

from dataclasses import asdict, dataclass, fields
from urllib.parse import urlencode

from django.db.models import QuerySet
from django.http import HttpRequest

from dashboard.plans.models import ChangeRow, Plan
from dashboard.plans.services import find_changes
from diffs.report.appliers import NO_APPLIER
from diffs.report.overview.build import Overview
from diffs.report.overview.navigation import NO_SCOPE


def listed(overview: Overview) -> int:
    """Count the changes that are listed when no filter is set."""
    return overview["distinct"] + overview["lookalikes"]


@dataclass(frozen=True)
class Filters:
    q: str = ""
    # An action, "ignored" or "all". Without it, whatever changes and is not ignored.
    action: str = ""
    kind: str = ""
    namespace: str = ""
    owner: str = ""
    has_spec_changes: str = ""
    scope: str = ""
    applied_by: str = ""
    address: str = ""

    @classmethod
    def of(cls, request: HttpRequest) -> "Filters":
        return cls(*(request.GET.get(field.name, "").strip() for field in fields(cls)))

    def __bool__(self) -> bool:
        return self != Filters()

    def query(self, **changed: str) -> str:
        return urlencode({name: value for name, value in (asdict(self) | changed).items() if value})

    def rows(self, plan: Plan, overview: Overview) -> QuerySet[ChangeRow]:
        rows = find_changes(
            plan,
            actions=None if self.action in ("", "ignored", "all") else [self.action],
            kind=self.kind,
            namespace=self.namespace,
            owner=self.owner,
            scope=None if self.scope == NO_SCOPE else self.scope,
            applied_by=self.applied_by,
            address=self.address,
            has_spec_changes={"true": True, "false": False}.get(self.has_spec_changes),
            text=self.q,
        )
        if self.scope == NO_SCOPE:
            rows = rows.filter(scope="")
        if self.action == "ignored":
            return rows.filter(ignored=True)
        return rows if self.action else rows.filter(rank__lt=listed(overview))

    def checkboxes(self) -> list[tuple[str, str, str]]:
        """List the name, value and label of each filter that is set and has no menu."""
        applier = "directly" if self.applied_by == NO_APPLIER else f"by {self.applied_by}"
        boxes = (
            ("owner", self.owner, f"Only for {self.owner}"),
            ("applied_by", self.applied_by, f"Only if applied {applier}"),
            ("address", self.address, f"Only {self.address}"),
        )
        return [box for box in boxes if box[1]]

    def menus(self, overview: Overview) -> list[tuple[str, str, str, dict[str, str]]]:
        """Return each filter menu as its name, its label, its value, and its choices' labels."""
        actions = {action: f"{action.title()} ({n:,})" for action, n in overview["summary"]}
        ignored = {"ignored": f"Ignored ({overview['ignored']:,})"} if overview["ignored"] else {}
        spec = {"": "Spec or not", "true": "HasSpecChanges", "false": "No spec changes"}
        kinds = {kind: kind for kind in overview["kinds"]}
        namespaces = {name: name for name in overview["namespaces"]}
        every_action = {"": "All changes", **actions, **ignored, "all": "Every object"}
        menus = [
            ("action", "Action", self.action, every_action),
            ("kind", "Kind", self.kind, {"": "Any kind", **kinds}),
            ("namespace", "Namespace", self.namespace, {"": "Any namespace", **namespaces}),
            ("has_spec_changes", "Spec changes", self.has_spec_changes, spec),
        ]
        if scopes := {name: name for name in overview["scope_names"]}:
            menus.insert(0, ("scope", "Scope", self.scope, {"": "Any scope", **scopes}))
        for _, _, value, choices in menus:
            # A link may hold a value that the menu lacks.
            choices.setdefault(value, "No scope" if value == NO_SCOPE else value)
        return menus
