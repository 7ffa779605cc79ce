"""Turn an Application or an ApplicationSet into a link."""

import posixpath
from collections.abc import Iterator

from diffs.load.follower import Followed, Link, Repository, Verdict
from diffs.load.renderer import Built, Reach
from diffs.load.trees import is_prose
from diffs.model.applier import Applier
from diffs.model.errors import UnavailableError
from diffs.model.resource import Resource
from diffs.model.values import Object, as_list, as_map, dig


class ArgoCd:
    def paths(self, body: Object) -> Iterator[str]:
        spec = as_map(dig(body, "spec", "template", "spec") or body.get("spec"))
        for source in as_list(spec.get("sources")) or [spec.get("source")]:
            if isinstance(path := dig(source, "path"), str):
                yield path
            for file in map(str, as_list(dig(source, "helm", "valueFiles"))):
                yield (
                    file.partition("/")[2] if file[:1] in "$/" else posixpath.join(str(path), file)
                )

    def follow(self, pointer: Resource, repository: Repository) -> Iterator[Link]:
        top, files = repository.top, set[str]()
        for path in self.paths(pointer.body):
            if found := top.tree.resolve(
                top.path, path.partition("{{")[0].rpartition("/")[0] if "{{" in path else path
            ):
                files.update(top.tree.walk(found) if top.tree.is_folder(found) else [found])
        reach = Reach(frozenset(file for file in files if not is_prose(file)))
        yield Link(_unavailable, Applier("argo-cd"), reach, pointer.body.get("spec"))

    def compare(self, old: Followed | None, new: Followed | None) -> Verdict:
        return Verdict()


def _unavailable() -> Built:
    raise UnavailableError("topoplan does not build Argo CD's sources")
