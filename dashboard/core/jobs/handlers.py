"""Maps each Job model to the functions that run it.

Handlers are named by dotted path, so that a model does not import its worker, and a web process
does not import the code that only workers need.
"""

from collections.abc import Iterator
from typing import NamedTuple

from django.db.models import Model
from django.utils.module_loading import import_string


class _Handler(NamedTuple):
    run: str
    on_failure: str | None


_handlers: dict[type[Model], _Handler] = {}


def register(model: type[Model], run: str, on_failure: str | None = None) -> None:
    """Name the handlers of a Job model. Call this from the app's `AppConfig.ready`.

    `run(job)` does the work and ends with `job.finish` or `job.defer`; an exception fails the job.
    `on_failure(job)` is called in the transaction that fails the job, even if its worker has died.
    """
    _handlers[model] = _Handler(run, on_failure)


def run(job: Model) -> None:
    import_string(_handlers[type(job)].run)(job)


def on_failure(job: Model) -> None:
    if path := _handlers[type(job)].on_failure:
        import_string(path)(job)


def registered_paths() -> Iterator[str]:
    """Yield the dotted path of every handler, for a worker to import before it forks."""
    for handler in _handlers.values():
        yield from filter(None, handler)
