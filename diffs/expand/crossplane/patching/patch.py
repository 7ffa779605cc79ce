"""Applies one patch: reads from one object, transforms the value, and writes to another."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Final, NamedTuple

from diffs.expand.crossplane.patching import fieldpath, transforms
from diffs.expand.crossplane.patching.merging import MergePolicy, merge
from diffs.expand.crossplane.values.budget import CompositionBudget
from diffs.expand.crossplane.values.errors import NotFoundError, PatchError
from diffs.expand.crossplane.values.traced import CauseFinder, Traced
from diffs.gotemplate.errors import TemplateError
from diffs.gotemplate.fmt import sprintf, to_text
from diffs.gotemplate.unknown import MARKER, tagged
from diffs.gotemplate.values import typed
from diffs.model.paths import Path, get_at
from diffs.model.provenance import Cause
from diffs.model.values import ABSENT, Json, Object

_MAX_QUOTED: Final = 60


class PatchSource(NamedTuple):
    traced: Traced
    # Whether the object's whole numbers are int64 in Go, and not float64.
    integers: bool
    # Names whose suffix Crossplane has yet to generate.
    generated_names: tuple[str, ...] = ()


@dataclass(frozen=True)
class Patch:
    type: str
    sources: tuple[str, ...]
    target: str
    # The format of a Combine patch.
    combine: str | None
    transforms: tuple[Object, ...]
    required: bool
    merge: MergePolicy | None
    legacy: bool
    # Finds the patch's file and line. That reads the file again, so it is done on demand.
    locate: Callable[[], Cause]
    # For example `bucket.patches[2]`.
    name: str

    @cached_property
    def cause(self) -> Cause:
        return replace(self.locate(), patch=self.name, source=", ".join(self.sources))

    @cached_property
    def source_paths(self) -> list[Path]:
        return [fieldpath.parse(text) for text in self.sources]

    @cached_property
    def target_path(self) -> Path:
        return fieldpath.parse(self.target)

    def apply(self, source: PatchSource, target: Traced, budget: CompositionBudget) -> None:
        budget.check_clock()
        traced, inputs, whys = source.traced, [], []
        secrets: list[Path] = []
        for path in self.source_paths:
            value = fieldpath.read(traced.body, path)
            inputs.append(value if type(value) is str else typed(value, source.integers))
            whys.append(traced.why(path))
            if traced.sensitive:
                secrets += traced.secrets_below(path)
        if self.combine is None and not self.transforms:
            self.write(target, inputs[0], budget, whys, secrets)
        else:
            value = self._compute(inputs, source.generated_names, budget, secret=bool(secrets))
            self.write(target, value, budget, whys, [()] if secrets else [])

    def write(
        self,
        target: Traced,
        value: Json,
        budget: CompositionBudget,
        whys: list[CauseFinder],
        secrets: list[Path],
    ) -> None:
        # Legacy Combine patches merge only when the resource is applied.
        how = None if self.legacy and self.combine is not None else self.merge
        # Appending shifts the items, so the whole list must count as secret.
        if how is not None and how.append_lists and secrets:
            secrets = [()]
        for path in self._targets(target.body):
            written = result = budget.plain(value, len(path))
            if how is not None:
                with suppress(NotFoundError):
                    result = merge(fieldpath.read(target.body, path), written, how)
                    # Each merged version is kept to explain the field, so each costs memory.
                    budget.spend(8 * len(result) if isinstance(result, dict | list) else 0)
            if self._padding:
                budget.spend(self._padding)
            fieldpath.write(target.body, path, result)
            why = partial(self._causes, whys, written, result)
            target.record(path, why, secrets, merged=result is not written)

    @cached_property
    def _padding(self) -> int:
        """The largest cost of the nulls that pad a list up to the target index."""
        return 8 * sum(
            min(step, fieldpath.MAX_INDEX) for step in self.target_path if type(step) is int
        )

    def _targets(self, body: Json) -> list[Path]:
        if "[*]" not in self.target or self.combine is not None:
            return [self.target_path]
        if not (paths := list(fieldpath.expand(body, self.target_path))):
            raise PatchError(f"{self.target} matches no existing field")
        return paths

    def _causes(
        self, whys: list[CauseFinder], written: Json, result: Json, below: Path
    ) -> Iterator[Cause]:
        if result is not written and not any(isinstance(step, int) for step in below):
            ours = get_at(written, below)
            overruled = not isinstance(ours, dict | list) and ours != get_at(result, below)
            if ours is ABSENT or overruled:
                return
        yield self.cause
        for source in whys:
            yield from source(() if self.transforms or self.combine is not None else below)

    def _compute(
        self,
        inputs: list[Json],
        generated_names: tuple[str, ...],
        budget: CompositionBudget,
        secret: bool,
    ) -> Json:
        value = inputs[0]
        if self.combine is not None:
            layout = self.combine
            value = _compute_with_unknowns(
                lambda: sprintf(layout, *inputs), inputs, generated_names, layout, True
            )
        for index, transform in enumerate(self.transforms):
            try:
                value = self._transform(transform, value, generated_names)
            except PatchError as error:
                text = to_text(value)
                quotable = not secret and len(text) <= _MAX_QUOTED
                shown = f" on {text!r}" if quotable and not isinstance(value, dict | list) else ""
                raise PatchError(f"transform at index {index} failed{shown}: {error}") from None
            budget.spend(len(value) if isinstance(value, str) else 1)
            budget.check_clock()
        return value

    def _transform(self, transform: Object, value: Json, generated_names: tuple[str, ...]) -> Json:
        is_format = transform["type"] == "string" and transform["string"]["type"] == "Format"
        return _compute_with_unknowns(
            lambda: transforms.apply(transform, value, self.legacy),
            value,
            generated_names,
            transform,
            is_format,
        )


def _compute_with_unknowns(
    compute: Callable[[], Json],
    given: Json,
    generated_names: tuple[str, ...],
    how: Json,
    is_format: bool,
) -> Json:
    """Computes a value. The whole result is unknown if it loses an unknown part of `given`."""
    text = given if isinstance(given, str) else repr(given)
    present = (
        [m for m in (MARKER, *generated_names) if m in text]
        if generated_names or MARKER in text
        else []
    )
    if MARKER in present and not is_format:
        return tagged(given, how)
    try:
        result = compute()
    except (PatchError, TemplateError) as error:
        if not present:
            raise PatchError(str(error)) from None
        return tagged(given, how)
    if not present:
        return result
    shown = str(result)
    lost = any(marker not in shown for marker in present) or (MARKER in shown and "%!" in shown)
    return tagged(given, how) if lost else result
