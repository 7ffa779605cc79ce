"""Report a workload that falls to one pod, or comes back without its data."""

from collections.abc import Iterator

from diffs.assess.edited_line import edited_line
from diffs.assess.pods import containers
from diffs.assess.references.graph import values_at
from diffs.assess.references.selection import Selection, replicas
from diffs.assess.references.worlds import Worlds, title
from diffs.model.consequence import Consequence
from diffs.model.resource import Address
from diffs.model.values import Object, dig
from diffs.model.wording import some_of


def dropped_replicas(worlds: Worlds, selection: Selection) -> Iterator[Consequence]:
    for address, old, new in selection.edited:
        manifest = worlds.stored.submitted.get(address)
        if not (old and new and manifest and replicas(old) > replicas(new) == 1):
            continue
        if dig(manifest.body, "spec", "replicas") is not None:
            continue
        message = f"Drops spec.replicas from {title(address)}, which falls from {replicas(old):,} "
        if autoscaler := selection.after.autoscaler(address):
            message += (
                f"pods to 1 until {title(autoscaler.address)} scales it up. Remove the field only "
                "once the autoscaler has changed the count and owns it."
            )
        else:
            message += "pods to the default of 1. Keep the field unless that is intended."
        yield Consequence(
            "high" if autoscaler and autoscaler.fewest > 1 else "medium",
            "replicas-dropped",
            message,
            worlds.addresses(address, *([autoscaler.address] if autoscaler else [])),
            edited_line(worlds.edits[address], "spec.replicas"),
        )


def empty_volumes(worlds: Worlds) -> Iterator[Consequence]:
    """Report a renamed StatefulSet or claim template: a claim's name holds both of their names."""
    edited = [(a, old, new) for a, old, new in worlds.edited("StatefulSet") if a.group == "apps"]
    successors: dict[object, Address] = {}
    for address, old, new in edited:
        if new and not old and _templates(new):
            successors = dict.fromkeys(_likenesses(address, new), address) | successors
    for address, old, new in edited:
        if not (old and _templates(old) and replicas(old)):
            continue
        likely = (successors[key] for key in _likenesses(address, old) if key in successors)
        successor = address if new else next(likely, None)
        body = successor and worlds.after.get(successor)
        if not (successor and body):
            continue
        had, wanted = _first_claims(address, old), _first_claims(successor, body)
        empty = [c.name for c in wanted if c not in had and not worlds.after.get(c)]
        left = [claim.name for claim in had if claim not in wanted]
        if empty and left:
            opening = f"Replaces {title(address)} with {title(successor)}, whose pods start"
            if successor == address:
                opening = f"Renames the claims of {title(address)}, whose pods start"
            message = (
                f"{opening} on empty volumes: {some_of(empty)} in place of {some_of(left)}. "
                "Keep the name and namespace, or move the data first."
            )
            line = edited_line(worlds.edits[successor], "volumeClaimTemplates")
            addresses = worlds.addresses(successor, address)
            yield Consequence("high", "volumes-left-behind", message, addresses, line)


def _templates(body: Object) -> list[str]:
    return list(map(str, values_at(body, "spec.volumeClaimTemplates.*.metadata.name")))


def _first_claims(address: Address, body: Object) -> list[Address]:
    names = (f"{template}-{address.name}-0" for template in _templates(body))
    return [Address("", "PersistentVolumeClaim", address.namespace, name) for name in names]


def _likenesses(address: Address, body: Object) -> list[object]:
    """List what a StatefulSet and its successor may share, the most telling first."""
    images = tuple(
        sorted(str(c.get("image")).partition("@")[0].rsplit(":", 1)[0] for c in containers(body))
    )
    selector = str(dig(body, "spec", "selector"))
    return [
        (address.name, images),
        (address.namespace, selector),
        (address.namespace, images),
        (images, *_templates(body)),
    ]
