"""Where things on a review page lead. This is all that differs between a file and a server."""

import hashlib
from typing import Protocol


class Links(Protocol):
    def change(self, address: str) -> str:
        """The URL of one change."""

    def filtered(self, **filters: str) -> str | None:
        """The URL of the changes that match, or None where there is no filtering."""

    def lines(self, address: str, start: int, stop: int | None = None) -> str | None:
        """Where to fetch more rows of a diff, or None if they have to be included."""

    def page(self, name: str, number: int) -> str | None:
        """Where to fetch more of a list, or None if it has to be included."""


class WithinFile:
    """The links of a page that holds everything and can fetch nothing."""

    def change(self, address: str) -> str:
        return f"#{anchor(address)}"

    def filtered(self, **filters: str) -> None:
        return None

    def lines(self, address: str, start: int, stop: int | None = None) -> None:
        return None

    def page(self, name: str, number: int) -> None:
        return None


def anchor(address: str) -> str:
    """The id of a change's card. Addresses themselves can hold any character."""
    return "c-" + hashlib.blake2s(address.encode(), digest_size=6).hexdigest()
