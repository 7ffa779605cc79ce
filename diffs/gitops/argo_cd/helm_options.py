"""Turn a source's `helm` block into the arguments of Argo CD's `helm template`."""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Final

from diffs.gitops.argo_cd.globs import fixed_folder, is_glob, matcher
from diffs.gitops.argo_cd.locations import Location, files_below, within
from diffs.gitops.argo_cd.variables import Variables
from diffs.gotemplate.fmt import to_text
from diffs.load.documents import parse_documents
from diffs.load.excerpt import Excerpt
from diffs.load.follower import Repository
from diffs.load.helm.names import has_blank_name
from diffs.load.helm.settings import (
    HelmSettings,
    InlineValues,
    SetFile,
    SetValues,
    Values,
    ValuesFile,
)
from diffs.load.helm.values import secret_values
from diffs.load.references import Reference
from diffs.load.trees import Source
from diffs.model.errors import InputError
from diffs.model.values import Json, as_map

_BARE_COMMA: Final = re.compile(r"(?<!\\),")


@dataclass(frozen=True)
class HelmOptions:
    options: Excerpt
    location: Location
    # The chart's folder, from the top of `location`.
    folder: str
    # The sources that `$name/…` can refer to.
    refs: Mapping[str, Location]
    variables: Variables
    repository: Repository

    def local_files(self, counts: Callable[[Location], bool]) -> Iterator[str]:
        """Yield the values files that are in this repository, at the locations that count."""
        top = self.repository.top
        named = (*self.options["valueFiles"], *(p["path"] for p in self.options["fileParameters"]))
        for entry in named:
            location, path = self._place(entry)
            if counts(location):
                found = (within(top, match) for match in self._matches(top, path))
                yield from (file.path for file in found if file)

    def settings(self) -> HelmSettings:
        given, variables = as_map(self.options.value), self.variables
        values = [*map(ValuesFile, self._value_files()), *self._inline(), *self._parameters()]
        return HelmSettings(
            given.get("releaseName") or variables.name,
            given.get("namespace") or variables.namespace or "default",
            values,
            action="template",
            crds="omit" if given.get("skipCrds") else "apply",
            validate=not given.get("skipSchemaValidation"),
            kube_version=to_text(given["kubeVersion"]) if given.get("kubeVersion") else None,
            api_versions=given.get("apiVersions") or None,
        )

    def _place(self, entry: Excerpt) -> tuple[Location, str]:
        """Give where a file is, and its path from the top there."""
        first, _, rest = (written := str(entry.value or "")).partition("/")
        if first.startswith("$") and first[1:] in self.refs:
            location, path = self.refs[first[1:]], self.variables.expand(rest).lstrip("/")
        elif (path := self.variables.expand(written)).startswith(("http://", "https://")):
            return Location(Reference.file(path)), ""
        else:
            location, path = self.location, posixpath.join(self.folder, path).lstrip("/")
        return location, posixpath.normpath(path)

    def _matches(self, top: Source, path: str) -> list[str]:
        if not is_glob(path):
            return [path]
        found = filter(
            matcher(path, "values"), files_below(top, fixed_folder(path), self.repository)
        )
        # `**` gives a folder's own files before those of its subfolders.
        return sorted(found, key=lambda file: (file.split("/")[:-1], file))

    def _files(self, entry: Excerpt, may_be_missing: bool = False) -> list[Source]:
        if "://" in str(entry.value) and not entry.value.startswith("http"):
            scheme = entry.value.partition("://")[0]
            raise entry.error(f"a Helm plugin reads {scheme}:// files, and topoplan runs none")
        location, path = self._place(entry)
        top = location.top(self.repository)
        if location.reference.kind == "file":
            return [top]
        found = [within(top, match) for match in self._matches(top, path)]
        if None in found:
            raise entry.error(f"the values file {entry.value} is outside the repository")
        files = [file for file in found if file and file.tree.is_file(file.path)]
        if not (files or may_be_missing):
            advice = "; if a chart left the name blank, plan that chart with --values"
            advice = advice if has_blank_name(path) else ""
            raise entry.error(f"there is no values file {entry.value}{advice}")
        return files

    def _value_files(self) -> list[Source]:
        """List each file once. A file that is named keeps its place, even if a glob has it too."""
        may_be_missing = self.options["ignoreMissingValueFiles"].value is True
        entries = self.options["valueFiles"]
        found = [
            (is_glob(e.value), file) for e in entries for file in self._files(e, may_be_missing)
        ]
        named = {file for is_match, file in found if not is_match}
        return list({file: None for is_match, file in found if not (is_match and file in named)})

    def _inline(self) -> Iterator[Values]:
        as_object, as_text = self.options["valuesObject"], self.options["values"]
        if as_object.value is not None:
            layer = InlineValues(as_object.value, as_object.causes)
            yield from _with_secrets(layer, lambda value: str(value) in self._secret_fields)
            return
        try:
            documents = parse_documents(as_text.value or "", limits=self.repository.builds.limits)
        except InputError as error:
            raise as_text.error(f"helm.values, line {error.line}: {error.cause}") from None
        for document in documents:
            if not isinstance(document.value, dict):
                raise as_text.error("helm.values must be a map")
            line_of = document.line_of
            layer = InlineValues(
                document.value,
                lambda path, line_of=line_of: as_text.causes((line_of(path) - 1,)),  # type: ignore[misc]
            )
            yield from _with_secrets(layer, self._is_secret_in_text)

    @property
    def _secret_fields(self) -> Mapping[str, tuple[str, ...]]:
        """Give the texts of the Application that a template or a variable made from a secret."""
        return self.options.resource.secret_fields or {}

    def _is_secret_in_text(self, value: Json) -> bool:
        parts = self._secret_fields.get(self.options["values"].value)
        return parts is not None and (not parts or any(part in str(value) for part in parts))

    def _parameters(self) -> Iterator[Values]:
        for as_text in (False, True):
            entries = (
                p for p in self.options["parameters"] if bool(p["forceString"].value) == as_text
            )
            for name, entry in {p["name"].value: p["value"] for p in entries}.items():
                value = "" if entry.value is None else self.variables.expand(to_text(entry.value))
                if not (value.startswith("{") and value.endswith("}")):
                    value = _BARE_COMMA.sub(r"\\,", value)
                is_secret = str(entry.value) in self._secret_fields
                yield SetValues(f"{name}={value}", as_text, entry.cause(), is_secret)
        for entry in self.options["fileParameters"]:
            yield SetFile(entry["name"].value or "", self._files(entry["path"])[0])


def _with_secrets(layer: InlineValues, is_secret: Callable[[Json], bool]) -> Iterator[Values]:
    yield layer
    if secret := secret_values(layer.values, is_secret):
        yield InlineValues(secret, layer.explain, is_secret=True)
