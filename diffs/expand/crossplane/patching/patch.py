"""A patch reads from one object, transforms, and writes to another."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Final, NamedTuple

from diffs.expand.crossplane.budget import Budget
from diffs.expand.crossplane.errors import NotFoundError, PatchError
from diffs.expand.crossplane.patching import fieldpath, transforms
from diffs.expand.crossplane.patching.merging import Merge, merge
from diffs.expand.crossplane.traced import Traced, Why
from diffs.gotemplate.errors import TemplateError
from diffs.gotemplate.fmt import sprintf, to_text
from diffs.gotemplate.unknown import MARKER, tagged
from diffs.gotemplate.values import typed
from diffs.model.paths import Path, get_at
from diffs.model.provenance import Cause
from diffs.model.values import ABSENT, Json, Object

_MAX_QUOTED: Final = 60


class Source(NamedTuple):
    traced: Traced
    # Whether its whole numbers are int64 rather than float64.
    integers: bool
    # Names in it that are partly made up.
    markers: tuple[str, ...] = ()


@dataclass(frozen=True)
class Patch:
    type: str
    sources: tuple[str, ...]
    target: str
    # The format of a Combine patch.
    combine: str | None
    transforms: tuple[Object, ...]
    required: bool
    merge: Merge | None
    legacy: bool
    # Its file and line. Finding them reads the file again, so that waits until it is needed.
    locate: Callable[[], Cause]
    # For example `bucket.patches[2]`.
    name: str

    @cached_property
    def cause(self) -> Cause:
        return replace(self.locate(), patch=self.name, source=", ".join(self.sources))

    def apply(self, source: Source, target: Traced, budget: Budget) -> None:
        paths = [fieldpath.parse(text) for text in self.sources]
        inputs = [typed(fieldpath.read(source.traced.body, p), source.integers) for p in paths]
        secrets = [below for path in paths for below in source.traced.secrets_below(path)]
        whys = [source.traced.why(path) for path in paths]
        if self.combine is None and not self.transforms:
            self.write(target, inputs[0], budget, whys, secrets)
        else:
            value = self._compute(inputs, source.markers, budget, secret=bool(secrets))
            whole = list(map(_as_a_whole, whys))
            self.write(target, value, budget, whole, [()] if secrets else [])

    def write(
        self, target: Traced, value: Json, budget: Budget, whys: list[Why], secrets: list[Path]
    ) -> None:
        # Legacy Combine patches merge only when the resource is applied.
        how = None if self.legacy and self.combine is not None else self.merge
        for path in self._targets(target.body):
            budget.spend(sum(step * 8 for step in path if isinstance(step, int)))
            written = result = budget.plain(value, len(path))
            if how is not None:
                with suppress(NotFoundError):
                    result = merge(fieldpath.read(target.body, path), written, how)
            fieldpath.write(target.body, path, result)
            # Appending moves items, so which of them are secret is no longer known.
            moved = how is not None and how.append_lists and secrets
            why = self._why(whys, written, result)
            target.record(path, why, [()] if moved else secrets, merged=result is not written)

    def _targets(self, body: Json) -> list[Path]:
        path = fieldpath.parse(self.target)
        if "[*]" not in self.target or self.combine is not None:
            return [path]
        if not (paths := list(fieldpath.expand(body, path))):
            raise PatchError(f"{self.target} matches no existing field")
        return paths

    def _why(self, whys: list[Why], written: Json, result: Json) -> Why:
        def why(below: Path) -> Iterator[Cause]:
            if result is not written and not any(isinstance(step, int) for step in below):
                ours = get_at(written, below)
                overruled = not isinstance(ours, dict | list) and ours != get_at(result, below)
                if ours is ABSENT or overruled:
                    return
            yield self.cause
            for source in whys:
                yield from source(below)

        return why

    def _compute(
        self, inputs: list[Json], markers: tuple[str, ...], budget: Budget, secret: bool
    ) -> Json:
        value = inputs[0]
        if self.combine is not None:
            layout = self.combine
            value = _carefully(lambda: sprintf(layout, *inputs), inputs, markers, layout, True)
        for index, transform in enumerate(self.transforms):
            try:
                value = self._transform(transform, value, markers)
            except PatchError as error:
                text = to_text(value)
                quotable = not secret and len(text) <= _MAX_QUOTED
                shown = f" on {text!r}" if quotable and not isinstance(value, dict | list) else ""
                raise PatchError(f"transform at index {index} failed{shown}: {error}") from None
            budget.spend(len(value) if isinstance(value, str) else 1)
        return value

    def _transform(self, transform: Object, value: Json, markers: tuple[str, ...]) -> Json:
        is_format = transform["type"] == "string" and transform["string"]["type"] == "Format"
        return _carefully(
            lambda: transforms.apply(transform, value, self.legacy),
            value,
            markers,
            transform,
            is_format,
        )


def _as_a_whole(why: Why) -> Why:
    return lambda _: why(())


def _carefully(
    compute: Callable[[], Json], given: Json, markers: tuple[str, ...], how: Json, is_format: bool
) -> Json:
    """The result, unless `given` is partly unknown and the result no longer shows which part."""
    text = given if isinstance(given, str) else repr(given)
    present = [marker for marker in (MARKER, *markers) if marker in text]
    if MARKER in present and not is_format:
        return tagged(given, how)
    try:
        result = compute()
    except (PatchError, TemplateError) as error:
        if not present:
            raise PatchError(str(error)) from None
        return tagged(given, how)
    shown = str(result) if present else ""
    lost = any(marker not in shown for marker in present) or (MARKER in shown and "%!" in shown)
    return tagged(given, how) if lost else result
