"""Find the objects that go with a deleted Namespace, definition or Crossplane package."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Final

from diffs.assess.edited_line import edited_line
from diffs.assess.references.graph import values_at
from diffs.assess.references.table import GroupKind
from diffs.assess.references.worlds import Worlds, address_of, title, titles
from diffs.model.change import Change, Details
from diffs.model.consequence import Consequence
from diffs.model.resource import Address
from diffs.model.values import Object, dig

_PACKAGES: Final = "pkg.crossplane.io"
_DEFINITIONS: Final = {
    "Provider": ("apiextensions.k8s.io", "CustomResourceDefinition"),
    "Configuration": ("apiextensions.crossplane.io", "CompositeResourceDefinition"),
}
_LOSSES: Final = {
    "Provider": "its CRDs and managed resources{}; the cloud resources are deleted or orphaned",
    "Configuration": "its XRDs and their composites{}; the cloud resources are deleted",
}


def with_contents_deleted(changes: Sequence[Change]) -> list[Change]:
    """Show an object as deleted if its Namespace or CRD is, although its manifest stays."""
    holders: dict[object, str] = {}
    for change in changes:
        if change.action == "delete" and address_of(change)[:2] == ("", "Namespace"):
            holders[change.name] = change.address
        elif change.action == "delete" and address_of(change)[:2] in _DEFINITIONS.values():
            holders[_defined_kind(change.before)] = change.address

    def shown(change: Change) -> Change:
        if change.action not in ("unchanged", "update"):
            return change
        holder = holders.get(change.namespace) or holders.get(address_of(change)[:2])
        return _deleted_with(change, holder) if holder else change

    return list(map(shown, changes) if holders else changes)


def _deleted_with(change: Change, holder: str) -> Change:
    # Nothing has looked for the secrets of an unchanged object, so only its name is shown.
    metadata = {"name": change.name} | ({"namespace": change.namespace} if change.namespace else {})
    named = {"apiVersion": change.api_version, "kind": change.kind, "metadata": metadata}
    return replace(
        change,
        action="delete",
        before=named,
        after=None,
        patch=None,
        fields=(),
        sensitive=(),
        unknown=(),
        details=Details(deleted_with=holder),
        has_changes=True,
        has_spec_changes=True,
        has_content_changes=True,
    )


def _defined_kind(definition: Object | None) -> GroupKind:
    return str(dig(definition, "spec", "group")), str(dig(definition, "spec", "names", "kind"))


def deleted_packages(worlds: Worlds) -> Iterator[Consequence]:
    for address, old, new in worlds.edited(*_DEFINITIONS):
        if old and not new and address.group == _PACKAGES:
            kinds = dict.fromkeys(_installed_kinds(worlds, address, old))
            lost = sorted((a for kind in kinds for a in worlds.after.of_kind(kind, None)), key=str)
            loss = _LOSSES[address.kind].format(f" ({titles(lost)})" if lost else "")
            message = (
                f"Deletes {title(address)}, and with it {loss}. Keep the package, or remove "
                "those resources first."
            )
            addresses, line = worlds.addresses(address, *lost), edited_line(worlds.edits[address])
            yield Consequence("critical", "package-deleted", message, addresses, line)


def _installed_kinds(worlds: Worlds, package: Address, body: Object) -> Iterator[GroupKind]:
    """Follow the owner references of a snapshot, and the naming convention of providers."""
    if not worlds.stored.is_live:  # A cluster's CRDs are too large to list.
        revisions = worlds.before.of_kind((_PACKAGES, f"{package.kind}Revision"), None)
        own = {a.name for a, revision in revisions.items() if package.name in _owners(revision)}
        for definition in worlds.before.of_kind(_DEFINITIONS[package.kind], None).values():
            if not own.isdisjoint(_owners(definition)):
                yield _defined_kind(definition)
    # provider-aws-s3 serves s3.aws.upbound.io.
    image = str(dig(body, "spec", "package")).rpartition("/")[2].partition(":")[0]
    words = set(image.partition("@")[0].split("-")) - {"provider", "upjet"}
    for group, kind in worlds.stored.submitted.kinds() if package.kind == "Provider" else ():
        if group.endswith((".upbound.io", ".crossplane.io")) and words <= set(group.split(".")):
            yield from [(group, kind)] if words else []


def _owners(body: Object) -> list[str]:
    return list(map(str, values_at(body, "metadata.ownerReferences.*.name")))
