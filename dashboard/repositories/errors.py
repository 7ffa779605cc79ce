"""Says why a repository cannot be read or written to. No message ever holds the token."""

from dashboard.core.errors import InvalidError


class RepositoryError(InvalidError):
    """The message is one sentence for the repository's page, with what to do about it."""


class RefusedError(RepositoryError):
    """The forge refused one request, and may well take others."""


class MissingError(RefusedError):
    """The forge lacks what was asked for, or hides it from the token."""


class MovedError(RepositoryError):
    """The forge answered with a redirect."""


class RateLimitError(RepositoryError):
    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


class OversizedError(RepositoryError):
    """Fetching again soon would only download as much again."""
