"""Turn an ApplicationSet into links, and judge what its controller does about an edit."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Final

from diffs.gitops.argo_cd.application import ApplicationLink, fail
from diffs.gitops.argo_cd.clusters import Clusters, find_clusters, is_local
from diffs.gitops.argo_cd.generation import Generated, generate, sketch
from diffs.gitops.argo_cd.quota import Budget, Quota
from diffs.gitops.argo_cd.rows import CLUSTERS
from diffs.gitops.argo_cd.stand_ins import every_manifest, variants_of
from diffs.gitops.argo_cd.syncs import has_finalizer, judge_application, say
from diffs.load.follower import Followed, Link, Repository, Verdict
from diffs.load.renderer import Built, Reach
from diffs.merge.managers import APPLICATION_SET_CONTROLLER
from diffs.model.applier import Applier
from diffs.model.errors import InputError, UnavailableError
from diffs.model.resource import Address, Resource
from diffs.model.values import Object, as_map, canonical, dig, same
from diffs.model.wording import some_of

_NO_CLUSTERS: Final = (
    "its clusters are unknown. Add Argo CD's cluster Secrets to the repository or to a snapshot "
    "(--current), or plan with --live; their names, servers, labels and annotations are enough"
)
_CONTROLLER: Final = Applier("argo-cd", APPLICATION_SET_CONTROLLER)


@dataclass(kw_only=True)
class GapLink(Link):
    """Stands for the Applications that cannot be known. It fails, if the edit reaches it."""

    repository: Repository
    gaps: frozenset[str]
    # Set if the other side of the plan shows that nothing is missing after all.
    is_closed: bool = False


@dataclass(kw_only=True)
class SetLink(Link):
    """Gives the Applications that are known."""

    repository: Repository
    spec: Object
    clusters: Clusters | None = None
    gap: GapLink | None = None
    stand_ins: list[ApplicationLink] = field(default_factory=list)
    # The names that it generates more than once.
    repeated: list[str] = field(default_factory=list)

    @property
    def policy(self) -> str:
        return str(dig(self.spec, "syncPolicy", "applicationsSync") or "sync")

    def succeed(self, old: Link | None) -> None:
        """Take the first cluster Secret that is added, or the last that is removed, at its word."""
        if not (isinstance(old, SetLink) and same(old.spec, self.spec)):
            return
        for empty, other in ((old, self), (self, old)):
            has_none = empty.clusters and not (empty.clusters.known or empty.clusters.has_hidden)
            if has_none and empty.gap and empty.gap.gaps == {CLUSTERS} and other.gap is None:
                empty.gap.is_closed = other.clusters is not None
                for stand_in in empty.stand_ins:
                    stand_in.is_moot |= empty.gap.is_closed

    @property
    def gaps(self) -> frozenset[str]:
        return self.gap.gaps if self.gap and not self.gap.is_closed else frozenset()


def follow_set(pointer: Resource, repository: Repository) -> list[Link]:
    spec = as_map(pointer.body.get("spec"))
    link = SetLink(
        None,
        _CONTROLLER,
        gives_pointers=True,
        only_consults=True,
        waits_for=frozenset(),
        repository=repository,
        spec=spec,
    )
    quota = repository.remember(Quota, lambda: Quota(repository.builds.limits))
    read: set[str] = set()
    try:
        with quota.budget(pointer) as budget:
            generated = generate(pointer, repository, budget, read)
            others = list(_stand_in_links(pointer, generated, repository, budget))
    except InputError as error:
        link.build, link.inputs = partial(fail, error), [spec, error.cause]
        link.reach = Reach.of([Reach(frozenset(read)), _reach_of_template(pointer, repository)])
        return [link]
    applications = generated.applications
    destinations = (as_map(one.body["spec"].get("destination")) for one in applications)
    if b'"clusters":' in canonical(spec.get("generators")) or not all(map(is_local, destinations)):
        link.clusters = find_clusters(repository, repository.namespace_of(pointer))
    link.build = partial(_built, generated, pointer, repository)
    link.inputs = [link.policy, sorted(generated.gaps), [one.body for one in applications]]
    link.reach = Reach(generated.files)
    names = Counter(one.name for one in applications)
    link.repeated = sorted(name for name, times in names.items() if times > 1)
    link.gap = next((other for other in others if isinstance(other, GapLink)), None)
    link.stand_ins = [other for other in others if isinstance(other, ApplicationLink)]
    return [link, *others]


def _reach_of_template(pointer: Resource, repository: Repository) -> Reach:
    """Guess what a failing set deploys, so that an edit to those files reports the failure."""

    def guess() -> Reach:
        with suppress(InputError), Quota(repository.builds.limits).budget(pointer) as budget:
            variants = variants_of(template, repository, budget)
            return Reach.of(link.reach for link, _ in variants.links)
        return Reach()

    template = sketch(pointer)
    return repository.remember((sketch, canonical(template.body)), guess)


def _built(generated: Generated, pointer: Resource, repository: Repository) -> Built:
    repository.builds.count(len(generated.applications), pointer.origin.file or pointer.name)
    first = {one.name: one for one in reversed(generated.applications)}
    return Built(list(reversed(first.values())), secrets=generated.secrets)


def _stand_in_links(
    pointer: Resource, generated: Generated, repository: Repository, budget: Budget
) -> Iterator[Link]:
    if not generated.stand_ins:
        return
    names: Counter[str] = Counter()
    files, doubtful = set[str](), set[str]()
    # What a set's selector asks of all its clusters tells none of them apart.
    common = set.intersection(*(set(row.traits) for _, row in generated.stand_ins))
    for stand_in, row in generated.stand_ins:
        variants = variants_of(stand_in, repository, budget)
        if variants.may_read_anything:
            doubtful |= repository.remember(every_manifest, lambda: every_manifest(repository))
        for link, guessed in variants.links:
            is_shown = row.gaps == {CLUSTERS}
            (doubtful if variants.is_guess and not is_shown else files).update(link.reach.files)
            if is_shown:
                own = (trait for trait in row.traits if trait not in common)
                traits = ", ".join(dict.fromkeys((*own, *guessed)))
                # Two sets may well select different clusters, so they share no scope.
                scope = f"unknown clusters of {pointer.name}"
                link.destination = f"{scope} ({traits})" if traits else scope
                link.is_moot &= bool(traits)
                name = f"{stand_in.name} {' '.join(guessed)}"
                names[name] += 1
                link.name = f"{name} {names[name]}"
                link.waits_for, link.finds_duplicates = None, False
                yield link
    gaps = generated.gaps
    why = "; ".join(_NO_CLUSTERS if gap == CLUSTERS else gap for gap in sorted(gaps))
    inputs = [pointer.body.get("spec"), [one.body for one, _ in generated.stand_ins]]
    build = partial(fail, UnavailableError(why))
    reach = Reach(frozenset(files), False)
    yield GapLink(
        build, _CONTROLLER, reach, inputs, name="unknown", repository=repository, gaps=gaps
    )
    if doubtful:
        yield Link(None, _CONTROLLER, Reach(frozenset(doubtful), False), name="anywhere")


def judge_set(old: Followed | None, new: Followed | None) -> Verdict:
    side = new or old
    assert side
    if isinstance(side.link, GapLink):
        return _judge_gap(side, side.link)
    if not isinstance(side.link, SetLink):
        return _judge_stand_in(old, new)
    if new is None:
        return _removal(side, side.link)
    return _judge_generated(old, new, side.link)


def _judge_gap(side: Followed, link: GapLink) -> Verdict:
    if link.is_closed:
        return Verdict(is_held_back=True)
    found = [
        say(side, "error", "unknown-clusters", f"is reached by the edit, but {_NO_CLUSTERS}.")
        if gap == CLUSTERS
        else say(side, "error", "unknown-generator", f"is reached by the edit, but {gap}.")
        for gap in sorted(link.gaps)
    ]
    return Verdict(is_held_back=True, diagnostics=found)


def _judge_stand_in(old: Followed | None, new: Followed | None) -> Verdict:
    """Show what an edit does to a stand-in. One that goes, or is only a guess, proves nothing."""
    if old and new:
        return replace(judge_application(old, new), diagnostics=[])
    link = new.link if new else None
    return Verdict(is_held_back=not isinstance(link, ApplicationLink) or link.is_moot)


def _removal(old: Followed, link: SetLink) -> Verdict:
    """Applications go with their owner, unless a background deletion lets the controller object."""
    deleter = old.pointer.applier
    is_background = deleter is None or "PrunePropagationPolicy=background" in deleter.sync_options
    keeps = link.policy in ("create-only", "create-update") and has_finalizer(old.pointer)
    return Verdict(
        replace(link.applier, prunes=not (keeps and is_background), owner_is_deleted=True)
    )


def _judge_generated(old: Followed | None, new: Followed, link: SetLink) -> Verdict:
    before = {one.address: one for one in old.built.resources} if old else {}
    after = {one.address: one for one in new.built.resources}
    lost = [one for address, one in before.items() if address not in after]
    earlier = old.link if old and isinstance(old.link, SetLink) else None
    if lost and earlier and link.gaps - earlier.gaps:
        # What is unknown now may well give the same Applications.
        return Verdict(is_held_back=True)
    held: dict[Address, str] = {}
    verdict = Verdict(held=held)
    if link.policy in ("create-only", "create-update"):
        verdict.old_applier = replace(link.applier, prunes=False)
    if link.policy in ("create-only", "create-delete"):
        why = f"With applicationsSync: {link.policy}, no Application is updated."
        held |= {address: why for address in after if address in before}
    if repeated := link.repeated:
        why = "Its ApplicationSet generates this name more than once."
        held |= {address: why for address in after if address.name in repeated}
        words = f"generates {some_of(repeated)} more than once, which the controller then skips."
        verdict.diagnostics.append(say(new, "warning", "duplicate-application", words))
    if earlier and (stranded := [one for one in lost if _loses_its_cluster(one, earlier, link)]):
        verdict.orphaning = {one.address for one in stranded}
        names = some_of([one.name for one in stranded])
        words = f"deletes {names}, whose objects stay: Argo CD can no longer reach their cluster."
        verdict.diagnostics.append(say(new, "warning", "objects-left-behind", words))
    is_updated = any(a in before and not same(before[a].body, one.body) for a, one in after.items())
    if is_updated and link.spec.get("ignoreApplicationDifferences"):
        words = "has ignoreApplicationDifferences, so some updates in the plan may not happen."
        verdict.diagnostics.append(say(new, "warning", "ignored-fields", words))
    if link.clusters and link.clusters.files:
        files = some_of(sorted(map(link.repository.top.tree.display, link.clusters.files)))
        words = f"is planned for the clusters in {files}, although this root does not deploy them."
        verdict.diagnostics.append(say(new, "note", "assumed-clusters", words))
    return verdict


def _loses_its_cluster(application: Resource, old: SetLink, new: SetLink) -> bool:
    destination = as_map(dig(application.body, "spec", "destination"))
    cluster = old.clusters.find(destination) if old.clusters else None
    if not (cluster and cluster.secret and new.clusters) or is_local(destination):
        return False
    is_pruned = cluster.secret.applier is None or cluster.secret.applier.prunes
    return is_pruned and new.clusters.find(destination) is None
