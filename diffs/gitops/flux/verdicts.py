"""Say what Flux does about the difference between two versions of a link."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Final

from diffs.gitops.flux.ciphertext import is_used_in_clear, may_use
from diffs.gitops.flux.links import FluxLink
from diffs.gitops.flux.operator import is_bootstrapped
from diffs.gitops.flux.reading import named
from diffs.gitops.flux.release import ReleaseLink, Rendered, is_from_crds_folder
from diffs.gitops.flux.sources import place_of
from diffs.load.follower import Followed, Verdict
from diffs.model.diagnostic import NO_EFFECT, Diagnostic, Severity
from diffs.model.values import as_map, dig, same
from diffs.model.wording import some_of

_MOST_IMAGES: Final = 6


def judge(old: Followed | None, new: Followed | None) -> Verdict:
    if new is None:
        assert old
        return _removal(old)
    if held := _held_back(old, new):
        return held
    verdict = Verdict(diagnostics=list(_about_sources(old, new)))
    if old:
        prunes = new.link.applier.prunes
        verdict.old_applier = replace(old.link.applier, prunes=prunes, not_applied=None)
        verdict.diagnostics += (*_about_timing(old, new), *_about_ciphertext(old, new))
    if isinstance(new.link, ReleaseLink):
        _judge_release(old, new, verdict)
    return verdict


def _link(side: Followed) -> FluxLink:
    assert isinstance(side.link, FluxLink)
    return side.link


def _say(side: Followed, severity: Severity, code: str, predicate: str) -> Diagnostic:
    pointer = side.pointer
    name = "/".join(filter(None, (pointer.namespace, pointer.name)))
    return Diagnostic.about(pointer, severity, code, f"{pointer.kind} {name} {predicate}")


def _removal(old: Followed) -> Verdict:
    link = _link(old)
    applier = replace(link.applier, prunes=link.deletes, owner_is_deleted=link.deletes)
    verdict = Verdict(replace(applier, not_applied=None))
    if link.deletes and is_bootstrapped(old.pointer):
        text = (
            "is deleted with all that it applied, unless the Flux Operator has taken over. To plan "
            "that, commit the FluxInstance first, or use --live."
        )
        verdict.diagnostics.append(_say(old, "warning", "uninstall", text))
    elif link.deletes and old.has_failed:
        chart = link.chart.label if isinstance(link, ReleaseLink) and link.chart else None
        what = f"uninstalls the chart {chart}" if chart else "deletes the objects that it applied"
        text = f"is deleted, so Flux {what}. That includes any volume claims and CRDs among them."
        verdict.diagnostics.append(_say(old, "warning", "uninstall", text))
    return verdict


def _held_back(old: Followed | None, new: Followed) -> Verdict | None:
    link, notes = _link(new), []
    is_same = bool(old and same(old.link.inputs, link.inputs))
    if link.is_suspended:
        if old and not _link(old).is_suspended and not _have_same_objects(old, new):
            text = (
                "is suspended by the commit that edits its objects, and may apply them once before "
                "it stops. They are planned as not applied; suspend it in a commit of its own."
            )
            notes.append(_say(new, "warning", "suspended", text))
        else:
            text = "is suspended, so Flux applies no change to its objects until it is resumed."
            notes.append(_say(new, "note", "suspended", text))
    elif old is None or _link(old).is_suspended or old.link.destination != link.destination:
        return None
    elif link.is_source_suspended and _differ_in_source_only(old, new):
        text = "has a suspended source, so Flux does not see this edit until that is resumed."
        notes.append(_say(new, "note", "suspended", text))
    elif not (is_same and new.has_failed and not (link.reach.files or old.link.reach.files)):
        return None
    return Verdict(is_held_back=True, diagnostics=notes)


def _have_same_objects(old: Followed, new: Followed) -> bool:
    if new.has_failed:
        return same(old.link.inputs, new.link.inputs)
    return same(*([one.body for one in side.built.resources] for side in (old, new)))


def _differ_in_source_only(old: Followed, new: Followed) -> bool:
    return same(*(as_map(side.link.inputs) | {"source": None} for side in (old, new)))


def _about_sources(old: Followed | None, new: Followed) -> Iterator[Diagnostic]:
    link = _link(new)
    if missing := sorted(map(named, link.missing - (_link(old).missing if old else set()))):
        text = (
            f"needs {some_of(missing)}, which the planned files do not define. Flux fails unless "
            "the cluster has it."
        )
        yield _say(new, "warning" if old else "note", "outside-git", text)
    before, after = _link(old).checkout if old else None, link.checkout
    if before and after and not same(place_of(before), place_of(after)):
        message = (
            f"{after.kind} {after.name} moves to another repository or revision. The plan takes "
            "the planned files for it, and cannot tell whether that revision holds them."
        )
        yield Diagnostic.about(after, "error", "unknown-revision", message)
    places = [dig(side.link.inputs, "sync") for side in (old, new) if side]
    if places[1:] and all(places) and not same(*places):
        text = (
            "syncs the cluster from another repository, revision or path. What that changes and "
            "prunes is not shown; plan the new place against the old one with --base."
        )
        yield _say(new, "error", "unknown-revision", text)


def _about_timing(old: Followed, new: Followed) -> Iterator[Diagnostic]:
    if _link(old).is_suspended:
        text = "is resumed, so Flux also applies every earlier commit that it has skipped."
        yield _say(new, "warning", "resumed", text)
    elif old.link.applier.prunes and not new.link.applier.prunes:
        kept = {one.address for one in new.built.resources}
        if gone := [f"{r.kind} {r.name}" for r in old.built.resources if r.address not in kept]:
            text = (
                f"stops pruning in the commit that removes {some_of(gone)}. It may run once more "
                "with its old spec and delete them; turn pruning off in a commit of its own."
            )
            yield _say(new, "warning", "late-protection", text)


def _about_ciphertext(old: Followed, new: Followed) -> Iterator[Diagnostic]:
    """Name the unedited encrypted objects that may use an edited variable."""
    before, after = _link(old).variables, _link(new).variables
    if not (before and after and (edited := after.edited_since(before))):
        return
    earlier = {one.address: one.body for one in old.built.resources}
    kept = [one for one in new.built.resources if same(earlier.get(one.address), one.body)]
    names = [name for name in edited if any(may_use(one, name) for one in kept)]
    # A variable that no readable file uses is probably there for an encrypted one.
    unexplained = [
        name
        for name in names
        if not any(is_used_in_clear(side.repository, name) for side in (before, after))
    ]
    if names := unexplained or [name for name in names if name in before.entries]:
        users = [f"{r.kind} {r.name}" for r in kept if any(may_use(r, name) for name in names)]
        text = (
            f"fills the edited {some_of([f'${{{name}}}' for name in names])} into whatever it "
            f"decrypts, so {some_of(users)} may change"
        )
        if unexplained:
            yield _say(new, "error", "unknown-values", f"{text}. No readable manifest uses that.")
        else:
            yield _say(new, "warning", "encrypted-variable", f"{text}.")


def _judge_release(old: Followed | None, new: Followed, verdict: Verdict) -> None:
    link, earlier = new.link, old.link if old and isinstance(old.link, ReleaseLink) else None
    assert isinstance(link, ReleaseLink)
    verdict.diagnostics += _about_values(earlier, link, new)
    if new.has_failed:
        verdict.diagnostics += _what_is_known(earlier, link, new)
    if not (old and earlier and earlier.identity and link.identity):
        return
    if changed := _identity_edits(old, new):
        text = (
            f"changes its {' and '.join(changed)}, so Flux uninstalls the release "
            f"{earlier.identity.name} and installs {link.identity.name} from scratch."
        )
        verdict.diagnostics.append(_say(new, "warning", "uninstall", text))
        verdict.old_applier = replace(earlier.applier, owner_is_deleted=True, not_applied=None)
    elif isinstance(before := old.built, Rendered) and isinstance(after := new.built, Rendered):
        is_same_version = before.chart_version == after.chart_version
        if link.may_reuse(earlier) and is_same_version and before.content != after.content:
            text = (
                f"does not pick up the edit to the chart {after.chart_name}, whose version stays "
                f"{after.chart_version}. Raise the version, or set reconcileStrategy: Revision."
            )
            verdict.diagnostics.append(_say(new, "warning", NO_EFFECT, text))
            verdict.is_held_back = not after.is_reused and _differ_in_source_only(old, new)
        verdict.diagnostics += _about_crds(old, new)


def _identity_edits(old: Followed, new: Followed) -> list[str]:
    def identity(side: Followed) -> tuple[str, ...]:
        link = side.link
        assert isinstance(link, ReleaseLink)
        assert link.identity
        asked = link.chart.name if link.chart else ""
        return *link.identity, side.built.chart_name if isinstance(side.built, Rendered) else asked

    nouns = ("release name", "target namespace", "storage namespace", "chart's name")
    pairs = zip(nouns, identity(old), identity(new), strict=True)
    return [noun for noun, before, after in pairs if before and after and before != after]


def _about_values(
    old: ReleaseLink | None, new: ReleaseLink, side: Followed
) -> Iterator[Diagnostic]:
    if new.values is None:
        return
    before, after = (link.values.opaque if link and link.values else {} for link in (old, new))
    if old and sorted(before.values()) != sorted(after.values()):
        edited = [name for name in after if after[name] not in before.values()] or list(before)
        text = (
            f"takes values from {some_of(edited)}, which changed and cannot be read. "
            "What that does to the release's objects is not shown."
        )
        yield _say(side, "error", "unknown-values", text)
    elif (unread := [*after, *new.values.skipped]) and not side.has_failed:
        text = f"is rendered without the values in {some_of(unread)}, which cannot be read."
        yield _say(side, "warning" if after else "note", "outside-git", text)


def _what_is_known(
    old: ReleaseLink | None, new: ReleaseLink, side: Followed
) -> Iterator[Diagnostic]:
    """Sum up a release that cannot be rendered by its chart version and its image values."""
    facts = []
    if new.chart:
        earlier = old.chart.label if old and old.chart else new.chart.label
        moves = f"moves from the chart {earlier} to" if earlier != new.chart.label else ""
        facts.append(
            f"{moves or ('keeps' if old else 'installs') + ' the chart'} {new.chart.label}"
        )
    before, after = (link.values.images() if link and link.values else {} for link in (old, new))
    images = [
        f"{path} from {before[path]} to {value}" if path in before else f"{path} to {value}"
        for path, value in after.items()
        if before.get(path) != value
    ]
    if images:
        facts.append(f"sets {some_of(images, _MOST_IMAGES)}")
    if facts:
        yield _say(side, "note", "release-summary", f"{', and '.join(facts)}.")


def _about_crds(old: Followed, new: Followed) -> Iterator[Diagnostic]:
    if dig(new.pointer.body, "spec", "upgrade", "crds") in ("Skip", "CreateReplace"):
        return
    before = {one.address: one.body for one in old.built.resources}
    crds = filter(is_from_crds_folder, new.built.resources)
    if edited := [
        one.name for one in crds if not same(before.get(one.address, one.body), one.body)
    ]:
        text = (
            f"may or may not update {some_of(edited)} from the chart's crds/: that depends on "
            "Flux's version. Set upgrade.crds to CreateReplace or Skip."
        )
        yield _say(new, "warning", "crd-policy", text)
