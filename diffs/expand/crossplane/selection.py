"""Which Composition, and which revision of it, a composite uses."""

from typing import NamedTuple

from diffs.expand.crossplane.catalog import Catalog, composed_kind
from diffs.expand.crossplane.composite import Composite
from diffs.expand.crossplane.errors import CompositionError, UnpredictableError
from diffs.expand.crossplane.labels import COMPOSITION_NAME, GROUP
from diffs.expand.crossplane.surroundings import has_labels
from diffs.model.resource import Address, Resource
from diffs.model.values import as_map, dig


class Selection(NamedTuple):
    name: str
    # The Composition or CompositionRevision to run. None for a revision that is not at hand.
    content: Resource | None
    # Why an edit of the Composition does not reach this composite.
    pin: str | None = None

    def require(self) -> Resource:
        if self.content is None:
            message = f"it {self.pin}, and that revision is in neither the input nor the baseline"
            raise UnpredictableError("revision", message)
        return self.content


def select(composite: Composite, catalog: Catalog, earlier: Selection | None = None) -> Selection:
    """`earlier` is what it used before the change. Crossplane saves that choice, so it sticks."""
    name = _name(composite, catalog, earlier)
    composition = catalog.compositions.get(name)
    kept = earlier.content if earlier and earlier.name == name else None
    if composite.setting("compositionUpdatePolicy") == "Manual":
        if revision := composite.setting("compositionRevisionRef", "name"):
            found = catalog.get(Address(GROUP, "CompositionRevision", None, str(revision)))
            return Selection(name, found, f"is pinned to revision {revision}")
        if kept:
            return Selection(name, kept, "has `compositionUpdatePolicy: Manual`")
    wanted = as_map(composite.setting("compositionRevisionSelector", "matchLabels"))
    wanted = {key: value for key, value in wanted.items() if key != COMPOSITION_NAME}
    if composition is None:
        if Address(GROUP, "Composition", None, name) in catalog.deleted:
            raise CompositionError(f'it uses Composition "{name}", which this plan deletes')
        raise _missing(f'Composition "{name}"', catalog)
    if not has_labels(composition, wanted):
        still = kept if kept and has_labels(kept, wanted) else None
        pin = "selects an earlier revision by its labels"
        return Selection(name, still or _newest(name, wanted, catalog), pin)
    if composed_kind(composition) != composite.address[:2]:
        message = f'Composition "{name}" is for {composed_kind(composition)[1]}'
        raise CompositionError(f"{message}, not for {composite.address.kind}")
    return Selection(name, composition)


def _name(composite: Composite, catalog: Catalog, earlier: Selection | None) -> str:
    definition, selector = composite.definition, composite.setting("compositionSelector")
    named = (
        definition.setting("enforcedCompositionRef", "name")
        or composite.setting("compositionRef", "name")
        or (earlier and earlier.name)
        or (selector is None and definition.setting("defaultCompositionRef", "name"))
    )
    if named:
        return str(named)
    matching = [
        name
        for name, composition in catalog.compositions.items()
        if composed_kind(composition) == composite.address[:2]
        and has_labels(composition, dig(selector, "matchLabels"))
    ]
    if not matching:
        suffix = " that matches its compositionSelector" if selector else ""
        raise _missing(f"a Composition for {definition.kind}{suffix}", catalog)
    # Crossplane considers only those for the XRD's referenceable version.
    path = ("spec", "compositeTypeRef", "apiVersion")
    versions = {name: dig(catalog.compositions[name].body, *path) for name in matching}
    matching = [name for name in matching if versions[name] == definition.api_version] or matching
    if len(matching) > 1:
        message = f"Crossplane would pick one of the Compositions {', '.join(matching)} at random"
        raise UnpredictableError("composition", message)
    return matching[0]


def _newest(name: str, wanted: dict[str, object], catalog: Catalog) -> Resource | None:
    def number(revision: Resource) -> int:
        value = dig(revision.body, "spec", "revision")
        return value if isinstance(value, int) else 0

    labels = wanted | {COMPOSITION_NAME: name}
    revisions = [r for r in catalog.of_kind(GROUP, "CompositionRevision") if has_labels(r, labels)]
    return max(revisions, key=number, default=None)


def _missing(what: str, catalog: Catalog) -> CompositionError:
    if catalog.complete:
        return CompositionError(f"it needs {what}, and there is none")
    message = f"it needs {what}, which is in neither the input nor the baseline"
    return UnpredictableError("composition", message)
