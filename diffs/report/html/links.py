"""Make the links of a review page. Only these differ between a file and a server's page."""

import hashlib
from typing import Protocol


class Links(Protocol):
    def change(self, address: str) -> str:
        """Return the URL of one change."""

    def filtered(self, **filters: str) -> str | None:
        """Return the URL of the changes that match, or None where there is no filtering."""

    def lines(self, address: str, start: int, stop: int | None = None) -> str | None:
        """Return the URL of more rows of a diff, or None if the page must include them."""

    def page(self, name: str, number: int) -> str | None:
        """Return the URL of a later page of a list, or None if the page must include it."""

    def source(self, file: str, line: int | None, is_old: bool) -> str | None:
        """Return the URL of a file's line on a forge, or None if the file is on none."""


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

    def source(self, file: str, line: int | None, is_old: bool) -> None:
        return None


def anchor(address: str) -> str:
    """Make the id of a change's card. The address itself can hold any character."""
    return "c-" + hashlib.blake2s(address.encode(), digest_size=6).hexdigest()
