"""Combines the default field specs with those of `configurations` and `crds` files."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Final

from diffs.kustomize.config.default_specs import REFERENCES, SECTIONS
from diffs.kustomize.config.entries import read_entry
from diffs.kustomize.config.field_specs import FieldSpec, Specs, merge_specs, read_gvk, read_specs
from diffs.kustomize.config.kustomization import FIELD_SPEC, GVK
from diffs.kustomize.config.order import kind_order
from diffs.kustomize.resources.budget import BuildBudget
from diffs.kustomize.resources.identity import Gvk
from diffs.kustomize.resources.places import Place
from diffs.model.values import Json, Object, as_map, dig

_SHAPE: Final = {
    **{name: [FIELD_SPEC] for name in SECTIONS},
    "nameReference": [{**GVK, "fieldSpecs": [FIELD_SPEC]}],
}
_MARKERS: Final = {
    "x-kubernetes-annotation": "commonAnnotations",
    "x-kubernetes-label-selector": "commonLabels",
    "x-kubernetes-identity": "namePrefix",
}
_REFERENCE: Final = "x-kubernetes-object-ref-"


@dataclass(frozen=True)
class Configuration:
    sections: dict[str, Specs] = field(default_factory=dict)
    # Maps each kind to the fields in which other objects refer to it by name.
    references: dict[Gvk, Specs] = field(default_factory=dict)

    def __getitem__(self, section: str) -> Specs:
        return self.sections.get(section, ())

    def merged(self, other: "Configuration") -> "Configuration":
        references = dict(self.references)
        for target, specs in other.references.items():
            known = references.get(target, specs)
            references[target] = specs if known is specs else merge_specs(known, specs)
        return Configuration({s: _merge(self[s], other[s]) for s in SECTIONS}, references)


def _sorted(specs: Specs) -> Specs:
    return tuple(sorted(specs, key=lambda spec: kind_order(spec.gvk)))


@lru_cache(maxsize=256)
def _merge(specs: Specs, incoming: Specs) -> Specs:
    return _sorted(merge_specs(specs, incoming))


DEFAULTS: Final = Configuration({name: _sorted(s) for name, s in SECTIONS.items()}, REFERENCES)


def read_configuration(value: Json, place: Place) -> Configuration:
    entry = read_entry(value, _SHAPE, place)
    references: dict[Gvk, Specs] = {}
    for reference in entry.entries("nameReference"):
        target, specs = read_gvk(reference), read_specs(reference.entries("fieldSpecs"))
        references[target] = (
            merge_specs(references[target], specs) if target in references else specs
        )
    sections = {name: _sorted(read_specs(entry.entries(name))) for name in SECTIONS}
    return Configuration(sections, references)


def read_crds(value: Json, place: Place, budget: BuildBudget) -> Configuration:
    """Read field specs from a `crds` file, which maps Go type names to OpenAPI definitions."""
    if not isinstance(value, dict) or not all(isinstance(v, dict | None) for v in value.values()):
        raise place.error("a `crds` file must map type names to OpenAPI definitions")
    found = Configuration()
    for name in value:
        if not {"kind", "apiVersion", "metadata"} <= _properties(value, name).keys():
            continue
        gvk = Gvk("", "", name.rpartition(".")[2])
        for path, shape in _walk(value, name, "", budget):
            for marker in _MARKERS.keys() & shape.keys():
                found = found.merged(Configuration({_MARKERS[marker]: (FieldSpec(gvk, path),)}))
            version, kind = shape.get(f"{_REFERENCE}api-version"), shape.get(f"{_REFERENCE}kind")
            if isinstance(version, str) and isinstance(kind, str):
                spec = FieldSpec(gvk, f"{path}/{shape.get(f'{_REFERENCE}name-key', 'name')}")
                found = found.merged(Configuration({}, {Gvk("", version, kind): (spec,)}))
    return found


def _properties(types: Object, name: str) -> Object:
    definition = types.get(name)
    return as_map(
        dig(definition, "Schema", "properties") or dig(definition, "schema", "properties")
    )


def _walk(
    types: Object, name: str, above: str, budget: BuildBudget
) -> Iterator[tuple[str, Object]]:
    for key, shape in _properties(types, name).items():
        budget.spend(1000)
        yield above + key, as_map(shape)
        if isinstance(reference := dig(shape, "$ref"), str):
            yield from _walk(types, reference, f"{above}{key}/", budget)
