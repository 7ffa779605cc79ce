"""Build a kustomization folder."""

from functools import partial
from typing import Final

from diffs.kustomize.build_metadata import BuildMetadata
from diffs.kustomize.builtins.generators import add_hashes
from diffs.kustomize.builtins.hasher import content_hash
from diffs.kustomize.builtins.references import follow_references
from diffs.kustomize.builtins.variables import expand_variables
from diffs.kustomize.config.context import Context, blamed_on
from diffs.kustomize.config.entries import Entry
from diffs.kustomize.config.kustomization import edit_kustomization, read_kustomization
from diffs.kustomize.config.loader import TreeLoader
from diffs.kustomize.config.order import in_output_order
from diffs.kustomize.config.reading import NodeReader
from diffs.kustomize.explain import explain
from diffs.kustomize.layer import Gathered, Layer
from diffs.kustomize.resources.budget import BuildBudget
from diffs.kustomize.resources.collection import Collection, nodes_of
from diffs.kustomize.resources.identity import meta_text
from diffs.kustomize.resources.nodes import text_of, to_json
from diffs.kustomize.resources.places import Place, Sheet
from diffs.kustomize.resources.schema import Schema
from diffs.kustomize.resources.validator import KubernetesValidator, problems
from diffs.kustomize.roots import forecast_size
from diffs.load.renderer import BuildRequest, Builds, Built
from diffs.model.errors import place
from diffs.model.limits import Limits
from diffs.model.paths import describe
from diffs.model.resource import Resource
from diffs.model.values import dig

_LOCAL: Final = "config.kubernetes.io/local-config"


def build(request: BuildRequest, builds: Builds) -> Built:
    """Give what `kustomize build` prints, in its order. Raise InputError where that would fail."""
    tree, folder, limits = request.source.tree, request.source.path, builds.limits
    edits = dict(request.settings)
    is_restricted = edits.pop("loadRestrictions", None) != "none"
    root = tree.resolve(folder, ".") or folder
    budget = BuildBudget(limits, partial(forecast_size, tree, root, edits))
    objects = Collection(Schema(), budget)
    loader = TreeLoader(tree, root, budget, builds, None, is_restricted)
    context = Context(objects, loader, NodeReader(budget), builds)
    if "resources" in edits:
        settings = Entry({}, Place(Sheet(tree.display(folder))))
    else:
        settings = read_kustomization(loader, context.reader, None)
    settings = edit_kustomization(settings, edits, request.explain)
    gathered, metadata = Gathered(objects), BuildMetadata(settings)
    with blamed_on(settings.place):
        Layer(settings, context, metadata).run(gathered)
        add_hashes(objects, content_hash)
        follow_references(objects, gathered.configuration.references)
        expand_variables(objects, gathered.variables, gathered.configuration["varReference"])
        _drop_local(objects)
        objects.check_unique()
        resources = in_output_order(list(objects), settings)
        for resource in resources:
            _finish(resource, metadata, limits)
    return Built(resources, list(dict.fromkeys(context.diagnostics)), context.secrets)


def _drop_local(objects: Collection) -> None:
    for resource in objects:
        body = nodes_of(resource)
        kind = text_of(body.get("kind"))
        if not kind or not (meta_text(body, "name") or kind.endswith("List")):
            raise body.place.error("a patch or replacement removed the object's kind or name")
        if dig(body, "metadata", "annotations", _LOCAL) not in (None, "false"):
            objects.remove(resource)


def _finish(resource: Resource, metadata: BuildMetadata, limits: Limits) -> None:
    body = nodes_of(resource)
    with blamed_on(body.place):
        metadata.finish(body)
        resource.body = to_json(body, limits.max_depth)
    resource.explainer = partial(explain, body)
    resource.refusal = _refusal(resource)


def _refusal(resource: Resource) -> str | None:
    for path, problem in problems(resource, KubernetesValidator()):
        # A broken env file can turn part of a secret value into a key.
        field = path[0] if resource.kind == "Secret" and path[0] != "metadata" else describe(path)
        cause = resource.explain(path)[0]
        return f"{field} is invalid: {problem} ({place(cause.file, cause.line)})"
    return None
