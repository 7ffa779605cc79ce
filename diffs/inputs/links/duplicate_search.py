"""Pick, by the text of their files, the unedited links that may apply an edited link's objects."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Final

from diffs.inputs.links.nodes import Node
from diffs.model.values import same

_WORD: Final = re.compile(r"[\w.-]+")


def find_duplicates(
    edited: Sequence[tuple[Node, Node | None]],
    unbuilt: Iterable[Node],
    texts: Callable[[Node], list[str]],
) -> Iterator[Node]:
    """`edited` holds each edited link with its old version."""
    # By cluster and name: the kind and namespace of each object that is new or changed.
    wanted: dict[str | None, dict[str, set[tuple[str, str | None]]]] = {}
    for new, old in edited:
        before = {one.address: one.body for one in old.built.resources} if old else {}
        for resource in new.built.resources:
            if not same(before.get(resource.address), resource.body):
                # Without the schemas, only the name of a kind hints that it has no namespace.
                is_global = resource.kind.startswith("Cluster") or resource.kind.endswith(
                    ("Namespace", "Definition", "Class", "WebhookConfiguration")
                )
                namespace = None if is_global else resource.namespace or new.link.applier.namespace
                names = wanted.setdefault(new.cluster, defaultdict(set))
                names[resource.name].add((resource.kind, namespace))
    for node in unbuilt if wanted else ():
        if by_name := wanted.get(node.cluster):
            words = {None, node.link.applier.namespace, *_WORD.findall(" ".join(texts(node)))}
            named = (one for name in words if name in by_name for one in by_name[name])
            if any(kind in words and namespace in words for kind, namespace in named):
                yield node
