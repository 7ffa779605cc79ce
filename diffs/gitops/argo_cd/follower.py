"""Offer Applications and ApplicationSets to the builder."""

import re
from collections.abc import Iterable, Iterator
from typing import Final

from diffs.gitops.argo_cd.application import follow_application, paths_in, written_sources
from diffs.gitops.argo_cd.syncs import judge_application
from diffs.load.excerpt import Excerpt
from diffs.load.follower import Followed, Link, Repository, Verdict
from diffs.model.paths import leaves
from diffs.model.resource import Resource
from diffs.model.values import Object, dig

_ONLY_ACTIONS: Final = re.compile(r"(?:\{\{[^{}]*\}\}|/)+")


class ArgoCd:
    def paths(self, body: Object) -> Iterator[str]:
        if body.get("kind") not in ("Application", "ApplicationSet"):
            return
        spec = Excerpt.of(Resource(body))["spec"]
        generated = [
            str(text)
            for path, text in leaves(dig(body, "spec", "generators"))
            if path[-1:] == ("path",)
        ]
        yield from generated
        spec = spec["template"]["spec"] if body["kind"] == "ApplicationSet" else spec
        sources = [source.value for source in written_sources(spec)]
        for source in sources:
            # `{{path}}` says less than the generator that gives it.
            paths = paths_in(source, sources)
            yield from (path for path in paths if not (generated and _ONLY_ACTIONS.fullmatch(path)))

    def follow(self, pointer: Resource, repository: Repository) -> Iterable[Link]:
        if pointer.kind == "Application":
            return [follow_application(pointer, repository)]
        from diffs.gitops.argo_cd.application_set import follow_set  # Many plans have no set.

        return follow_set(pointer, repository)

    def compare(self, old: Followed | None, new: Followed | None) -> Verdict:
        if any(side and side.pointer.kind == "Application" for side in (old, new)):
            return judge_application(old, new)
        from diffs.gitops.argo_cd.application_set import judge_set

        return judge_set(old, new)
