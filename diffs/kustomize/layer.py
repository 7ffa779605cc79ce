"""One kustomization: gather, generate, run components, transform."""

import posixpath
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from diffs.kustomize import HELM_GENERATOR, REMOTE, plugins
from diffs.kustomize.build_metadata import ORIGIN, BuildMetadata, configured_by
from diffs.kustomize.builtins.generators import Factory, ResourceFactory, absorb, as_resource
from diffs.kustomize.builtins.images import set_images
from diffs.kustomize.builtins.kv import FileKvLoader
from diffs.kustomize.builtins.patches import (
    apply_json_6902,
    apply_patch,
    apply_strategic_merges,
    is_inline,
)
from diffs.kustomize.builtins.replacements import apply_replacements
from diffs.kustomize.builtins.transformers import add_affix, add_pairs, set_namespace, set_replicas
from diffs.kustomize.builtins.variables import Variable, bind, declare
from diffs.kustomize.config.chart_entries import chart_entries
from diffs.kustomize.config.configuration import (
    DEFAULTS,
    Configuration,
    read_configuration,
    read_crds,
)
from diffs.kustomize.config.context import Context, blamed_on
from diffs.kustomize.config.entries import Entry
from diffs.kustomize.config.field_specs import FieldSpec, Specs, merge_specs, read_specs
from diffs.kustomize.config.kustomization import read_kustomization
from diffs.kustomize.config.remote_paths import parse_folder
from diffs.kustomize.resources.collection import Collection, nodes_of
from diffs.kustomize.resources.identity import Gvk, annotation
from diffs.kustomize.resources.nodes import Scalar, to_json
from diffs.kustomize.resources.places import Place, StepError
from diffs.kustomize.resources.validator import KubernetesValidator
from diffs.model.resource import Resource
from diffs.model.values import Object

# The kind of the transformer, its entry, and what runs it.
_Step = tuple[str, Place, Callable[[], None]]


@dataclass
class Gathered:
    """What a kustomization hands to the one above. A component works on its parent's."""

    objects: Collection
    configuration: Configuration = field(default_factory=Configuration)
    variables: dict[str, Variable] = field(default_factory=dict)

    def fresh(self) -> "Gathered":
        return Gathered(Collection(self.objects.schema, self.objects.budget))

    def take(self, other: "Gathered") -> None:
        self.objects.add(other.objects)
        self.configuration = self.configuration.merged(other.configuration)
        for variable in other.variables.values():
            declare(self.variables, variable)


class Layer:
    """`folder` is the way here from the top kustomization, or from the top of `repository`."""

    def __init__(
        self,
        settings: Entry,
        context: Context,
        metadata: BuildMetadata,
        folder: str = "",
        repository: Object | None = None,
    ) -> None:
        self._settings = settings
        self._context = replace(context, namespace=settings.text("namespace") or context.namespace)
        self._metadata = metadata
        self._folder, self._repository = folder, repository or {}
        self._file = posixpath.join(folder, posixpath.basename(settings.place.sheet.file))

    def run(self, gathered: Gathered) -> None:
        """The order of the steps is fixed, whatever the order of the fields."""
        settings = self._settings
        self._choose_schema()
        for path in (*settings.texts("resources"), *settings.texts("bases")):
            self._gather(gathered, path)
        self._configure(gathered)
        self._generate(gathered)
        for path in settings.texts("components"):
            with blamed_on(path.place):
                self._enter(gathered, path, as_component=True)
        self._transform(gathered)
        for entry in settings.entries("vars"):
            declare(gathered.variables, bind(gathered.objects, entry))

    def _choose_schema(self) -> None:
        context, choice = self._context, self._settings.pairs("openapi")
        schema, path, version = context.objects.schema, choice.get("path"), choice.get("version")
        file = context.loader.load(path, path.place) if path is not None else None
        if schema.chosen:
            return
        if version and (file or version != "v1.21.2"):
            raise version.place.error("must be v1.21.2, and cannot be given with a path")
        if file:
            document, place = context.reader.settings(file)
            if not isinstance(document, dict):
                raise place.error("not an OpenAPI document")
            schema.use(document)
        schema.chosen = bool(file or version)

    def _gather(self, gathered: Gathered, path: Scalar) -> None:
        loader = self._context.loader
        with blamed_on(path.place):
            if loader.has_folder(path):
                base = gathered.fresh()
                self._enter(base, path, as_component=False)
                gathered.take(base)
                return
            bodies = self._context.reader.objects(loader.load(path, path.place))
            file, repository = self._way_to(path)
            origin = {"path": posixpath.normpath(file), **repository}
            for body in bodies:
                self._metadata.note_origin(body, origin)
            gathered.objects.add(map(as_resource, bodies))

    def _way_to(self, path: str) -> tuple[str, Object]:
        if not REMOTE.match(path):
            return posixpath.join(self._folder, path), self._repository
        remote = parse_folder(str(path))
        return remote.path, remote.origin

    def _configured_by(self, kind: str, file: str = "", metadata: Entry | None = None) -> Object:
        return self._repository | configured_by(file or self._file, kind, metadata)

    def _enter(self, gathered: Gathered, path: Scalar, as_component: bool) -> None:
        outer = self._context
        loader = outer.loader.new(path, path.place)
        try:
            settings = read_kustomization(loader, outer.reader, path.place)
            if (settings.text("kind") == "Component") != as_component:
                actual = "not a Component" if as_component else "a Component"
                belongs = "resources" if as_component else "components"
                name = loader.display(".") if REMOTE.match(path) else path
                raise StepError(f"{name} is {actual}; list it under `{belongs}`")
            context = replace(outer, objects=gathered.objects, loader=loader)
            Layer(settings, context, self._metadata, *self._way_to(path)).run(gathered)
        finally:
            loader.cleanup()

    def _configure(self, gathered: Gathered) -> None:
        loader, reader = self._context.loader, self._context.reader
        own = Configuration()
        for path in self._settings.texts("configurations"):
            with blamed_on(path.place):
                own = own.merged(
                    read_configuration(*reader.settings(loader.load(path, path.place)))
                )
        with blamed_on(self._settings.place.child("configurations")):
            gathered.configuration = gathered.configuration.merged(DEFAULTS.merged(own))
        for path in self._settings.texts("crds"):
            with blamed_on(path.place):
                value, place = reader.settings(loader.load(path, path.place))
                found = read_crds(value, place, gathered.objects.budget)
                gathered.configuration = gathered.configuration.merged(found)

    def _plugins(self, gathered: Gathered, field: str, role: str) -> Iterator[tuple[Entry, Object]]:
        """Inline configs come first. A folder is built, so its configs can be patched."""
        configs, items = gathered.fresh(), self._settings.texts(field)
        listed_at: dict[Resource, Place] = {}
        for item in sorted(items, key=lambda item: not is_inline(item)):
            if is_inline(item):
                with blamed_on(item.place):
                    configs.objects.add(map(as_resource, self._context.reader.objects(item)))
            else:
                self._gather(configs, item)
            listed_at = dict.fromkeys(configs.objects, item.place) | listed_at
        for resource, place in listed_at.items():
            with blamed_on(place):
                config = plugins.read_plugin(nodes_of(resource), role)
            file = annotation(nodes_of(resource), ORIGIN).removeprefix("path: ").partition("\n")[0]
            metadata = config.entry("metadata")
            yield config, self._configured_by(config.text("kind"), file, metadata)

    def _generate(self, gathered: Gathered) -> None:
        factory: ResourceFactory = Factory(FileKvLoader(self._context, KubernetesValidator()))
        defaults = self._settings.entry("generatorOptions")

        def add(entry: Entry, make: Callable[[], Resource], origin: Object) -> None:
            with blamed_on(entry.place):
                behavior = entry.text("behavior")
                body = nodes_of(absorb(gathered.objects, make(), behavior))
                if behavior != "merge" or not annotation(body, ORIGIN):
                    self._metadata.note_origin(body, origin)

        for name, kind, make in (
            ("configMapGenerator", "ConfigMapGenerator", factory.make_config_map),
            ("secretGenerator", "SecretGenerator", factory.make_secret),
        ):
            for entry in self._settings.entries(name):
                add(entry, partial(make, entry, defaults), self._configured_by(kind))
        for entry in chart_entries(self._settings, self._context.namespace):
            self._inflate(gathered, entry, self._configured_by(HELM_GENERATOR))
        for config, origin in self._plugins(gathered, "generators", "Generator"):
            if config.text("kind") == HELM_GENERATOR:
                self._inflate(gathered, config, origin)
            else:
                add(config, partial(plugins.generate, factory, config), origin)

    def _inflate(self, gathered: Gathered, entry: Entry, origin: Object) -> None:
        from diffs.kustomize.builtins.helm_charts import inflate  # Slow to import.

        with blamed_on(entry.place):
            resources = list(inflate(self._context, entry))
            for resource in resources:
                self._metadata.note_origin(nodes_of(resource), origin)
            gathered.objects.add(resources)

    def _transform(self, gathered: Gathered) -> None:
        context, objects = self._context, gathered.objects
        for kind, place, run in _built_in_steps(self._settings, context, gathered.configuration):
            with blamed_on(place):
                run()
                origin = self._configured_by(f"{kind}Transformer")
                self._metadata.note_transformer(objects, origin)
        for config, origin in self._plugins(gathered, "transformers", "Transformer"):
            with blamed_on(config.place):
                plugins.transform(context, config)
                self._metadata.note_transformer(objects, origin)
        for config, _ in self._plugins(gathered, "validators", "Transformer"):
            with blamed_on(config.place):
                before = [to_json(resource.body) for resource in objects]
                plugins.transform(context, config)
                if before != [to_json(resource.body) for resource in objects]:
                    raise StepError("a validator must not change any object")


def _built_in_steps(settings: Entry, context: Context, specs: Configuration) -> Iterator[_Step]:
    objects, at = context.objects, settings.place.child
    if merges := settings.texts("patchesStrategicMerge"):
        run = partial(apply_strategic_merges, context, merges)
        yield "PatchStrategicMerge", at("patchesStrategicMerge"), run
    for entry in settings.entries("patches"):
        yield "Patch", entry.place, partial(apply_patch, context, entry)
    if name := settings.text("namespace"):
        yield (
            "Namespace",
            name.place,
            partial(set_namespace, objects, name, specs["namespace"], settings),
        )
    for kind in ("Prefix", "Suffix"):
        if affix := settings.text(f"name{kind}"):
            yield (
                kind,
                affix.place,
                partial(add_affix, objects, affix, specs[f"name{kind}"], kind == "Prefix"),
            )
    yield from _label_steps(settings, objects, specs)
    for entry in settings.entries("patchesJson6902"):
        yield "PatchJson6902", entry.place, partial(apply_json_6902, context, entry)
    for entry in settings.entries("replicas"):
        yield "ReplicaCount", entry.place, partial(set_replicas, objects, entry, specs["replicas"])
    if images := [*settings.entries("images"), *settings.entries("imageTags")]:
        # One walk serves all entries, but `buildMetadata` lists each.
        yield "ImageTag", at("images"), partial(set_images, objects, images, specs["images"])
        yield from (("ImageTag", entry.place, lambda: None) for entry in images[1:])
    if entries := settings.entries("replacements"):
        yield "Replacement", at("replacements"), partial(apply_replacements, context, entries)


def _label_steps(settings: Entry, objects: Collection, specs: Configuration) -> Iterator[_Step]:
    for entry in settings.entries("labels"):
        with blamed_on(entry.place):
            fields = _label_specs(entry, specs)
        yield "Label", entry.place, partial(add_pairs, objects, entry.pairs("pairs"), fields)
    for kind, name in (("Label", "commonLabels"), ("Annotations", "commonAnnotations")):
        if settings.pairs(name) or (kind == "Label" and settings.entries("labels")):
            run = partial(add_pairs, objects, settings.pairs(name), specs[name])
            yield kind, settings.place.child(name), run


def _label_specs(entry: Entry, specs: Configuration) -> Specs:
    found = merge_specs(read_specs(entry.entries("fields")), specs["labels"])
    if entry.flag("includeSelectors"):
        return merge_specs(found, specs["commonLabels"])
    if entry.flag("includeTemplates"):
        found = merge_specs(found, specs["templateLabels"])
    return merge_specs(found, (FieldSpec(Gvk("", "", ""), "metadata/labels", create=True),))
