"""Make the Applications of an ApplicationSet, as its controller does."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Final

from diffs.gitops.argo_cd import shapes
from diffs.gitops.argo_cd.generators import kinds_of, rows_of
from diffs.gitops.argo_cd.kinds import GROUP
from diffs.gitops.argo_cd.quota import Budget
from diffs.gitops.argo_cd.rows import Row, Run, placeholder
from diffs.gitops.argo_cd.secret_params import with_secret_fields
from diffs.gitops.argo_cd.syncs import FINALIZER
from diffs.gitops.argo_cd.templates import ACTION, Syntax
from diffs.load.documents import parse_documents
from diffs.load.excerpt import Excerpt
from diffs.load.follower import Repository
from diffs.load.helm.values import merge_values
from diffs.model.errors import InputError, LimitError
from diffs.model.merge_patch import apply_merge_patch
from diffs.model.paths import Path, get_at, locate
from diffs.model.provenance import Cause
from diffs.model.resource import Resource
from diffs.model.values import ABSENT, Json, Object, as_list, as_map, dig

_METADATA: Final = ("name", "labels", "annotations", "finalizers")


@dataclass
class Generated:
    applications: list[Resource] = field(default_factory=list)
    # Applications with placeholders, in place of those that cannot be known.
    stand_ins: list[tuple[Resource, Row]] = field(default_factory=list)
    files: frozenset[str] = frozenset()
    secrets: set[str] = field(default_factory=set)

    @property
    def gaps(self) -> frozenset[str]:
        return frozenset(gap for _, row in self.stand_ins for gap in row.gaps)


def generate(
    application_set: Resource, repository: Repository, budget: Budget, read: set[str]
) -> Generated:
    """Raise InputError where the controller would stop, and leave every Application as it is.

    The generators' files are added to `read`, also if it then fails.
    """
    spec = Excerpt.of(application_set)["spec"]
    spec.check(shapes.APPLICATION_SET, False, "spec")
    options = tuple(as_list(spec["goTemplateOptions"].value))
    syntax = Syntax(spec["goTemplate"].value is True, options, budget)
    namespace = repository.namespace_of(application_set)
    run = Run(repository, namespace, syntax, syntax.references(spec.value), read)
    generated = Generated()
    batches = list(_batches(spec, run))
    budget.collect((row for _, rows in batches for row in rows), spec["generators"], are_final=True)
    for own, rows in batches:
        template = _Template(spec, own, run)
        for row in rows:
            if row.gaps:
                generated.stand_ins.append((template.stand_in(row), row))
            else:
                generated.applications.append(template.application(row))
    generated.files, generated.secrets = frozenset(run.files), run.secrets
    return generated


def sketch(application_set: Resource) -> Resource:
    """Give the template with a placeholder for each action, for a set that cannot be evaluated."""
    spec = _with_placeholders(as_map(dig(application_set.body, "spec", "template", "spec")))
    body = {"kind": "Application", "metadata": {"name": placeholder("name")}, "spec": spec}
    return Resource(body, application_set.origin)


def _batches(spec: Excerpt, run: Run) -> Iterator[tuple[Excerpt, list[Row]]]:
    """Yield each generator's own template, and its rows."""
    for generator in spec["generators"]:
        if not (kinds := kinds_of(generator)):
            raise generator.error("this is no generator that Argo CD has")
        for kind in kinds:
            yield generator[kind]["template"], rows_of(generator, kind, run)


class _Template:
    """The set's template, under the fields of one generator's own."""

    def __init__(self, spec: Excerpt, own: Excerpt, run: Run) -> None:
        self._spec, self._own, self._run = spec, own, run
        self._overrides = as_map(_without_empty(own.value))
        merged = merge_values(as_map(spec["template"].value), self._overrides)
        metadata = as_map(merged.get("metadata"))
        self._written = {
            "metadata": {key: metadata[key] for key in _METADATA if metadata.get(key)},
            "spec": as_map(merged.get("spec")),
        }
        self._excerpt = Excerpt.of(Resource(self._written, explainer=self._template_lines))

    def application(self, row: Row) -> Resource:
        fill = partial(self._filled, row)
        return with_secret_fields(fill, self._run.params(row), self._run.secrets)

    def _filled(self, row: Row, params: Object) -> Resource:
        body = self._written
        if params:  # Without parameters the controller takes the template as it is.
            body = self._run.syntax.value(self._excerpt, params)
            preserves = self._spec["syncPolicy"]["preserveResourcesOnDeletion"].value
            if not (preserves or body["metadata"].get("finalizers")):
                body = body | {"metadata": body["metadata"] | {"finalizers": [FINALIZER]}}
        patch = self._patch(params)
        resource = self._resource(_patched(body, patch) if patch else body, row, patch)
        metadata = Excerpt.of(resource)["metadata"]
        metadata.check(shapes.APPLICATION_METADATA, False, "metadata")
        if not metadata["name"].value:
            raise metadata.error("the template gives an Application no name")
        return resource

    def stand_in(self, row: Row) -> Resource:
        """A template may fail on a placeholder. Its actions are then unknown altogether."""
        try:
            return self.application(row)
        except LimitError:
            raise
        except InputError:
            body = _with_placeholders(self._written)
            return self._resource(body | {"metadata": {"name": placeholder("name")}}, row, {})

    def _patch(self, params: Object) -> Object:
        written = self._spec["templatePatch"]
        if not written.value:
            return {}
        text, limits = self._run.syntax.value(written, params), self._run.repository.builds.limits
        self._run.syntax.budget.spend(2 * len(text))
        try:
            documents = parse_documents(text, limits=limits)
        except InputError as error:
            raise written.error(f"templatePatch gives {error.cause}") from None
        if documents and not isinstance(documents[0].value, dict):
            raise written.error("templatePatch must give a map")
        return as_map(documents[0].value) if documents else {}

    def _resource(self, body: Object, row: Row, patch: Object) -> Resource:
        head = {"apiVersion": f"{GROUP}/v1alpha1", "kind": "Application"}
        metadata = as_map(body.get("metadata")) | {"namespace": self._run.namespace}
        body = head | {"metadata": metadata, "spec": as_map(body.get("spec"))}
        return Resource(body, self._spec.resource.origin, partial(self._explain, row, patch))

    def _explain(self, row: Row, patch: Object, path: Path) -> Sequence[Cause]:
        if len(path) > 1 and get_at(patch, path) is not ABSENT:
            return (*self._spec["templatePatch"].causes(), *row.causes)
        is_filled = "{{" in str(get_at(self._written, locate(self._written, path)))
        return (*self._template_lines(path), *(row.causes if is_filled else ()))

    def _template_lines(self, path: Path) -> Sequence[Cause]:
        is_own = self._overrides and get_at(self._overrides, path) is not ABSENT
        return (self._own if is_own else self._spec["template"]).causes(path)


def _patched(body: Object, patch: Object) -> Object:
    """Apply a strategic merge patch: of an Application's lists, only `finalizers` is merged."""
    patched: Object = apply_merge_patch(body, patch)
    if added := as_list(dig(patch, "metadata", "finalizers")):
        names = map(str, (*added, *as_list(dig(body, "metadata", "finalizers"))))
        patched = apply_merge_patch(patched, {"metadata": {"finalizers": [*dict.fromkeys(names)]}})
    result: Object = apply_merge_patch(patched, {"spec": {"project": dig(body, "spec", "project")}})
    return result


def _without_empty(value: Json) -> Json:
    """Drop what Go takes for not set. An empty `automated` is set, since it is a pointer."""
    if not isinstance(value, dict):
        return value
    return {k: _without_empty(one) for k, one in value.items() if one or isinstance(one, dict)}


def _with_placeholders(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _with_placeholders(child) for key, child in value.items()}
    if isinstance(value, list):
        return list(map(_with_placeholders, value))
    return (
        ACTION.sub(lambda found: placeholder(found[1]), value) if isinstance(value, str) else value
    )
