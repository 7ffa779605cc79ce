"""Judge what Argo CD does about the difference between two versions of an Application."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Final

from diffs.gitops.argo_cd.application import RESPECTS_IGNORED, ApplicationLink, automation
from diffs.gitops.argo_cd.ignored_fields import unsupported
from diffs.load.follower import Followed, Verdict
from diffs.model.diagnostic import Diagnostic, Severity
from diffs.model.resource import Resource
from diffs.model.values import as_list, dig, same
from diffs.model.wording import count, some_of

FINALIZER: Final = "resources-finalizer.argocd.argoproj.io"
_HOOKS: Final = frozenset({"argocd.argoproj.io/hook", "helm.sh/hook"})
_EXCLUDED_KINDS: Final = frozenset(
    {("", "Endpoints"), ("discovery.k8s.io", "EndpointSlice"), ("coordination.k8s.io", "Lease")}
)


def has_finalizer(resource: Resource | None) -> bool:
    names = as_list(resource.metadata.get("finalizers")) if resource else ()
    return any(str(name).partition("/")[0] == FINALIZER for name in names)


def say(side: Followed, severity: Severity, code: str, words: str) -> Diagnostic:
    """Make a diagnostic whose words follow the name of the Application or ApplicationSet."""
    pointer, link = side.pointer, side.link
    found = Diagnostic.about(pointer, severity, code, f"{pointer.kind} {pointer.name} {words}")
    if repository := getattr(link, "repository", None):
        address = pointer.address._replace(namespace=repository.namespace_of(pointer))
        return replace(found, address=str(address))
    return found


def judge_application(old: Followed | None, new: Followed | None) -> Verdict:
    if new is None:
        assert old
        return _removal(old)
    verdict = Verdict(diagnostics=list(_remarks(old, new)))
    if old is None:
        return verdict
    policy = new.link.applier
    applier = replace(old.link.applier, prunes=policy.prunes, sync_options=policy.sync_options)
    if why := _why_all_stay(old, new):
        applier = replace(applier, prunes=False)
        verdict.diagnostics.append(say(new, "warning", "objects-left-behind", why))
    verdict.old_applier = applier
    return verdict


def _link(side: Followed) -> ApplicationLink:
    assert isinstance(side.link, ApplicationLink)
    return side.link


def _removal(old: Followed) -> Verdict:
    repository = _link(old).repository
    address = old.pointer.address._replace(namespace=repository.namespace_of(old.pointer))
    # The argocd command adds the finalizer to the stored object alone.
    if has_finalizer(old.pointer) or has_finalizer(repository.stored(address)):
        return Verdict(replace(old.link.applier, prunes=True, owner_is_deleted=True))
    words = "has no resources finalizer, so its objects stay in the cluster without an owner."
    note = say(old, "note", "objects-left-behind", words)
    return Verdict(replace(old.link.applier, prunes=False), diagnostics=[note])


def _why_all_stay(old: Followed, new: Followed) -> str | None:
    objects = count(len(old.built.resources), "object")
    if not old.built.resources:
        return None
    if old.link.destination != new.link.destination:
        return f"moves to another cluster, and leaves {objects} behind on the old one."
    may_be_empty = dig(automation(_link(new).spec), "allowEmpty")
    if new.link.applier.prunes and not (new.built.resources or may_be_empty):
        return f"would prune all of its {objects}, which automated sync refuses without allowEmpty."
    return None


def _remarks(old: Followed | None, new: Followed) -> Iterator[Diagnostic]:
    link = _link(new)
    if old and link.branches() != _link(old).branches():
        words = "follows another branch now. Both versions are planned from the files here."
        yield say(new, "error", "unknown-revision", words)
    servers = {_link(old).server, link.server} - {""} if old else set()
    if old and link.destination and link.destination == old.link.destination and len(servers) > 1:
        words = (
            f"now reaches {link.destination} at {link.server}. If that is another cluster, all its "
            "objects are created there, and stay behind on the old one."
        )
        yield say(new, "warning", "server-changed", words)
    before = {one.address: one for one in old.built.resources} if old else {}
    after = {one.address: one for one in new.built.resources}
    changed = [r for a, r in after.items() if a not in before or not same(before[a].body, r.body)]
    changed += (resource for address, resource in before.items() if address not in after)
    if not changed:
        return
    if automation(link.spec) is None:
        words = "is synced by hand. It is planned as if synced now, without pruning."
        yield say(new, "note", "manual-sync", words)
    elif old and all(_HOOKS.intersection(one.annotations) for one in changed):
        words = "stays in sync, since only hooks changed. They run with its next sync."
        yield say(new, "note", "manual-sync", words)
    if branches := sorted(link.branches()):
        words = f"follows {some_of(branches)}. The plan assumes that the edit is merged there."
        yield say(new, "note", "assumed-branch", words)
    if excluded := sorted({one.kind for one in changed if one.address[:2] in _EXCLUDED_KINDS}):
        words = f"has {some_of(excluded)} objects, which a stock argocd-cm excludes from syncs."
        yield say(new, "warning", "excluded-kind", words)
    rules = sorted(set(unsupported(as_list(link.spec.get("ignoreDifferences")))))
    if old and rules and RESPECTS_IGNORED in link.applier.sync_options:
        words = f"may keep stored values that the plan shows as changed, by {some_of(rules)}."
        yield say(new, "note", "ignored-fields", words)
