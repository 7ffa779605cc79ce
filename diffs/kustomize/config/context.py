"""What the steps of one kustomization share."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from diffs.kustomize.config.loader import Loader
from diffs.kustomize.config.reading import NodeReader
from diffs.kustomize.resources.collection import Collection
from diffs.kustomize.resources.places import Place, StepError
from diffs.load.renderer import Builds
from diffs.model.diagnostic import Diagnostic
from diffs.model.errors import LimitError, UnsupportedError


@dataclass(frozen=True)
class Context:
    """What the steps of one kustomization work with."""

    objects: Collection
    loader: Loader
    reader: NodeReader
    builds: Builds
    diagnostics: list[Diagnostic] = field(default_factory=list)
    secrets: set[str] = field(default_factory=set)
    # The namespace of the nearest kustomization that sets one. Charts are rendered for it.
    namespace: str = ""

    def warn(self, place: Place, code: str, cause: str) -> None:
        error = place.error(cause)
        self.diagnostics.append(
            Diagnostic("warning", code, f"{error.cause}.", None, error.file, error.line)
        )


@contextmanager
def blamed_on(place: Place) -> Iterator[None]:
    """Name this entry in any failure that has no file yet."""
    try:
        yield
    except StepError as error:
        raise place.error(str(error)) from None
    except (LimitError, UnsupportedError) as error:
        raise (error if error.file else place.error(error.cause, type(error))) from None
    except RecursionError:
        raise place.error("values or folders are nested too deeply", LimitError) from None
