"""Say which remote sources the sides of a plan used, and where those may mislead."""

from collections.abc import Iterator, Mapping
from typing import Final, Literal, TypeAlias

from diffs.load.references import Reference
from diffs.model.diagnostic import Diagnostic
from diffs.model.sources import RemoteSource
from diffs.remote.content import Content, RemoteTree, listing_digest, sha256

# What one side asked for: the files, or why there are none. Empty: nothing was tried.
Asked: TypeAlias = Mapping[Reference, RemoteTree | str]

# By whether the base and the desired side used a source.
_SIDES: Final[dict[tuple[bool, bool], Literal["old", "new", "both"]]] = {
    (True, False): "old",
    (False, True): "new",
    (True, True): "both",
}


def opened(asked: Asked) -> dict[Reference, Content]:
    return {one: found.content for one, found in asked.items() if isinstance(found, RemoteTree)}


def pins_of(asked: Asked) -> dict[str, str]:
    """Map each reference's key to a hash of its content.

    The hash covers the files too, since a server cannot check a commit id that it is only told.
    """
    return {
        reference.key: sha256(
            ascii((c.digest, c.version, c.path, listing_digest(c.listing))).encode()
        )
        for reference, c in opened(asked).items()
    }


def list_sources(desired: Asked, base: Asked | None) -> tuple[RemoteSource, ...]:
    new, old = opened(desired), opened(base or {})
    found = {
        RemoteSource(
            reference.kind,
            reference.public_url,
            reference.name,
            reference.requested,
            content.version,
            content.digest,
            content.origin,
            content.is_floating,
            None if base is None else _SIDES[reference in old, reference in new],
        )
        for reference, content in (old | new).items()
    }
    return tuple(sorted(found, key=lambda s: (s.url, s.name, s.side != "old", str(s))))


def source_notes(desired: Asked, base: Asked | None) -> Iterator[Diagnostic]:
    new, old = opened(desired), opened(base or {})
    for reference, content in sorted((old | new).items(), key=lambda pair: str(pair[0])):
        if content.may_be_stale:
            message = (
                f"The {reference} may have moved since it was cached. --fetch looks it up again."
            )
            yield Diagnostic("warning", "source-from-cache", message)
        if earlier := _version_before(reference, new, old):
            message = (
                f"What changes from {earlier} to the {reference} cannot be predicted: "
                "--source does not have both versions. Name a copy that does, or use --fetch "
                "in its place."
            )
            yield Diagnostic("error", "unknown-source-version", message)


def _version_before(
    reference: Reference, new: Mapping[Reference, Content], old: Mapping[Reference, Content]
) -> str | None:
    """Find the version that the edit moves from, if a stand-in only pretends to have either."""
    if (now := new.get(reference)) is None:
        return None
    earlier = (
        other.requested
        for other, then in old.items()
        if other.public_url == reference.public_url
        and (then.ignores_version or now.ignores_version)
        # A clone may have one revision in its history, and give its files for the other.
        and (then.digest == now.digest or reference.kind == "git")
        and not (other in new and reference in old)
    )
    return min(set(earlier) - {reference.requested}, default=None)
