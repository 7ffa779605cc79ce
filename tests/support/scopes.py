"""Plans with several scopes, joined by hand from plans of one."""

from dataclasses import replace

from diffs.assess.summarise import summarise
from diffs.model.diagnostic import Diagnostic
from diffs.model.plan import Basis, Plan
from diffs.model.scopes import Scope, in_scope
from tests.support.pages import config_map, deployment
from tests.support.plans import plan_of


def joined(plans, *more_scopes, **parts):
    """`plans` maps each scope's name to its plan."""
    scoped = [_in_scope(name, plan) for name, plan in plans.items()]
    lists = {
        key: (*(item for plan in scoped for item in getattr(plan, key)), *parts.pop(key, ()))
        for key in ("changes", "rollouts", "owners", "diagnostics")
    }
    scopes = (*(Scope(name, roots=(f"clusters/{name}",)) for name in plans), *more_scopes)
    return summarise(Plan(Basis("base"), scopes=scopes, **lists, **parts))


def applied(plan, **owners):
    """Set `applied_by`. Each keyword is an object's name, and its value is its owner's name."""
    addresses = {change.name: change.address for change in plan.changes}
    changes = (replace(c, applied_by=addresses.get(owners.get(c.name))) for c in plan.changes)
    return replace(plan, changes=tuple(changes))


def _in_scope(scope, plan):
    def at(address):
        return address and in_scope(scope, address)

    def moved(item, **others):
        return replace(item, address=at(item.address), **others)

    return replace(
        plan,
        changes=[moved(c, scope=scope, applied_by=at(c.applied_by)) for c in plan.changes],
        rollouts=[moved(r, reasons=tuple(map(moved, r.reasons))) for r in plan.rollouts],
        owners=[
            moved(o, definition=at(o.definition), changes=tuple(map(at, o.changes)))
            for o in plan.owners
        ],
        diagnostics=list(map(moved, plan.diagnostics)),
    )


def repository_plan():
    """An image bump that three scopes share, with an odd one, a pinned one and a failed one."""

    def scope(image, *deleted):
        owners = [
            {
                "apiVersion": "example.com/v1",
                "kind": kind,
                "metadata": {"name": name, "namespace": "shop"},
            }
            for kind, name in (("Kustomization", "apps"), ("HelmRelease", "release"))
        ]
        base = [*owners, deployment("web", "shop/web:1"), *deleted]
        plan = plan_of([*owners, deployment("web", f"shop/web:{image}")], base)
        return applied(plan, release="apps", web="release", old="release")

    plans = {"dev": scope(2, config_map("old")), "staging": scope(2), "prod-eu": scope(2)}
    plans |= {"prod-us": scope(3), "pinned": scope(1)}
    idle = (Scope(f"idle-{n}", "untouched") for n in range(300))
    failure = Diagnostic("error", "build-failed", "app.yaml is missing.", "broken::", "k.yaml", 3)
    return joined(
        plans, Scope("broken", "failed"), *idle, diagnostics=[failure], unread=("README.md",)
    )
