"""Gather a HelmRelease's values from `valuesFrom` and `values`, as helm-controller does."""

import re
from functools import partial
from typing import Final

from diffs.gitops.flux.data import Entry, read_data, without_ciphertext
from diffs.gitops.flux.reading import Reading, named
from diffs.gotemplate.unknown import MARKER, tagged
from diffs.load.documents import Document, parse_documents
from diffs.load.excerpt import Excerpt
from diffs.load.helm.settings import InlineValues, SetValues, Values
from diffs.load.helm.values import merge_values, parse_set, secret_values, with_value
from diffs.model.errors import InputError
from diffs.model.paths import Path, describe, get_at, leaves
from diffs.model.provenance import Cause
from diffs.model.values import UNKNOWN, UNKNOWN_PATTERN, Json, Object, as_map, dig

_QUOTED: Final = re.compile(r"""(["']).*\1""", re.DOTALL)
_QUOTES: Final = "'\""
_SPECIAL: Final = re.compile(r"[\\,\[\]{}]")
_IMAGE_PARTS: Final = ("registry", "repository", "name", "tag", "digest")


class ReleaseValues:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self.layers: list[Values] = []
        self.merged: Object = {}
        # The objects whose values cannot be read at all, each with a tag that follows its edits.
        self.opaque: dict[str, str] = {}
        # The optional objects that were not found.
        self.skipped: list[str] = []
        self._secret_paths: set[Path] = set()
        written = reading.spec["values"]
        self._inline: Object = _readable(as_map(written.value))
        # The `targetPath` entries that beat the inline values.
        self._winners: list[SetValues] = []
        inline = self._inline
        for reference in reading.spec["valuesFrom"]:
            self._add_reference(reference)
        self._add(InlineValues(inline, written.causes))
        self._hide_secret_fields(written)
        self.layers += self._winners
        self.merged = merge_values(self.merged, self._inline)

    def images(self) -> dict[str, str]:
        """Give the values that name an image, by their paths."""
        found: dict[str, str] = {}
        for path, value in leaves(self.merged):
            names = [str(step).lower() for step in path[-2:]] or [""]
            is_part = names[0].endswith("image") and names[-1] in _IMAGE_PARTS
            is_image = is_part or names[-1].endswith(("image", "imagetag")) or names[-1] == "tag"
            if is_image and type(value) in (str, int, float) and path not in self._secret_paths:
                found[describe(path)] = UNKNOWN_PATTERN.sub(UNKNOWN, str(value))
        return found

    def _add(self, layer: InlineValues) -> None:
        self.layers.append(layer)
        self.merged = merge_values(self.merged, layer.values)
        self._secret_paths.update(path for path, _ in leaves(layer.values) if layer.is_secret)

    def _hide_secret_fields(self, written: Excerpt) -> None:
        """Mark the inline values that a Kustomization filled in from a secret variable."""
        hidden, values = self._reading.pointer.secret_fields or {}, as_map(written.value)
        if hidden and (secret := secret_values(values, lambda value: str(value) in hidden)):
            self._add(InlineValues(_readable(secret), written.causes, is_secret=True))

    def _add_reference(self, reference: Excerpt) -> None:
        address, data = read_data(self._reading, reference)
        key, target = reference["valuesKey"].value or "values.yaml", reference["targetPath"].value
        name, entry = named(address), data.entries.get(key)
        if entry is None:
            if reference["optional"].value is True and (data.is_missing or not data.others):
                self.skipped += [name] * data.is_missing
                return
            if not data.others:
                raise reference.error(f"{name} has no key {key}")
            entry = Entry(tagged(data.others, key), True, reference)
        if target:
            self._add_at(target, entry, reference)
        elif (layers := self._parse(entry, name)) is None:
            self.opaque[f"{name}, key {key}"] = tagged(entry.text)
        else:
            for layer in layers:
                self._add(layer)

    def _parse(self, entry: Entry, name: str) -> list[InlineValues] | None:
        """Give None if unknown text hides the structure of the values."""
        try:
            documents = parse_documents(entry.text, None, self._reading.builds.limits)[:1]
        except InputError:
            documents = None
        values = documents[0].value if documents else {}
        if documents is None or not isinstance(values, dict):
            if MARKER in entry.text:
                return None
            raise entry.where.error(f"the values in {name} are not a YAML map")
        if dig(values, "sops", "mac") is not None:
            values = {key: value for key, value in values.items() if key != "sops"}
            if list(values) == ["data"] and isinstance(values["data"], str):
                return None  # SOPS encrypted the file as a whole.
        explainers = (partial(_explain, entry, document) for document in documents)
        return [InlineValues(values, explain, entry.is_secret) for explain in explainers]

    def _add_at(self, target: str, entry: Entry, reference: Excerpt) -> None:
        text, is_literal = entry.text, reference["literal"].value is True
        is_quoted = not is_literal and bool(_QUOTED.fullmatch(text))
        if is_literal:
            text = _SPECIAL.sub(r"\\\g<0>", text)
        item = f"{target}={text.strip(_QUOTES) if is_quoted else text}"
        layer = SetValues(item, is_quoted or is_literal, entry.where.cause(), entry.is_secret)
        try:
            pairs = list(parse_set(layer.text, layer.as_text))
        except InputError as error:
            raise reference.error(f"targetPath {target}: {error.cause}") from None
        wins = any(self._is_shared(path) for path, _ in pairs)
        self.merged = merge_values(self.merged, self._inline)
        for path, value in pairs:
            self.merged = with_value(self.merged, path, value)
            self._inline = with_value(self._inline, path, value) if wins else self._inline
            self._secret_paths.update([path] * entry.is_secret)
        self.layers.append(layer)
        self._winners += [layer] * wins

    def _is_shared(self, path: Path) -> bool:
        """Say whether Flux writes a `targetPath` into the inline values themselves.

        It merges those in first, and does not copy a map or list that only they have.
        """
        for above in (path[:end] for end in range(1, len(path))):
            inline = get_at(self._inline, above)
            is_copied = isinstance(inline, dict) and isinstance(get_at(self.merged, above), dict)
            if isinstance(inline, dict | list) and not is_copied:
                return True
        return False


def _readable(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _readable(child) for key, child in value.items()}
    if isinstance(value, list):
        return list(map(_readable, value))
    return without_ciphertext(value) if isinstance(value, str) else value


def _explain(entry: Entry, document: Document, path: Path) -> list[Cause]:
    return entry.where.causes((document.line_of(path) - 1,))
