"""Selects the Composition, and the revision of it, that a composite uses."""

from typing import NamedTuple

from diffs.expand.crossplane.api.labels import COMPOSITION_NAME, GROUP
from diffs.expand.crossplane.controller.catalog import CompositionCatalog, composed_kind
from diffs.expand.crossplane.controller.composite import Composite
from diffs.expand.crossplane.controller.lookups import has_labels
from diffs.expand.crossplane.values.errors import CompositionError, UnpredictableError
from diffs.model.resource import Address, Resource
from diffs.model.values import Object, as_map, dig


class Selection(NamedTuple):
    name: str
    # The Composition or CompositionRevision to run. None if the revision was not found.
    content: Resource | None
    # Why an edit of the Composition does not reach this composite.
    pin: str | None = None

    def require(self) -> Resource:
        if self.content is None:
            message = f"it {self.pin}, and that revision is in neither the input nor the baseline"
            raise UnpredictableError("revision", message)
        return self.content


def select(
    composite: Composite, catalog: CompositionCatalog, saved: Selection | None = None
) -> Selection:
    """Selects as Crossplane does. `saved` is the choice made before the change, which persists."""
    name = _only(candidates(composite, catalog, saved), composite, catalog)
    catalog.require_kept(Address(GROUP, "Composition", None, name))
    composition = catalog.compositions.get(name)
    kept = saved.content if saved and saved.name == name else None
    if composite.is_manual:
        if revision := composite.setting("compositionRevisionRef", "name"):
            address = Address(GROUP, "CompositionRevision", None, str(revision))
            catalog.require_kept(address)
            return Selection(name, catalog.get(address), f"is pinned to revision {revision}")
        if kept:
            return Selection(name, kept, "has `compositionUpdatePolicy: Manual`")
    if composition is None:
        raise _missing(f'Composition "{name}"', catalog)
    if not has_labels(composition, wanted := _revision_labels(composite)):
        was_newest = kept and kept.kind == "Composition" and has_labels(kept, wanted)
        content = kept if was_newest else _newest(name, wanted, catalog)
        return Selection(name, content, "selects an earlier revision by its labels")
    if composed_kind(composition) != composite.address[:2]:
        message = f'Composition "{name}" is for {composed_kind(composition)[1]}'
        raise CompositionError(f"{message}, not for {composite.address.kind}")
    return Selection(name, composition)


def kept_selection(
    earlier: Selection | None, old: Composite | None, new: Composite
) -> Selection | None:
    """Returns what persists of the earlier choice. A removed reference is chosen again."""

    def is_removed(reference: str) -> bool:
        return bool(old and old.setting(reference) and not new.setting(reference))

    # Crossplane copies a composite's compositionRef back to its claim, so removing it from a claim
    # has no effect.
    if earlier is None or (is_removed("compositionRef") and not new.setting("claimRef")):
        return None
    return earlier._replace(content=None) if is_removed("compositionRevisionRef") else earlier


def candidates(
    composite: Composite, catalog: CompositionCatalog, saved: Selection | None = None
) -> list[str]:
    """Returns the names of the Compositions that Crossplane would choose from."""
    definition, selector = composite.definition, composite.setting("compositionSelector")
    named = (
        definition.setting("enforcedCompositionRef", "name")
        or composite.setting("compositionRef", "name")
        or (saved and saved.name)
        or (selector is None and definition.setting("defaultCompositionRef", "name"))
    )
    if named:
        return [str(named)]
    versions = {
        name: dig(composition.body, "spec", "compositeTypeRef", "apiVersion")
        for name, composition in catalog.compositions.items()
        if composed_kind(composition) == composite.address[:2]
        and has_labels(composition, dig(selector, "matchLabels"))
    }
    # Crossplane considers only the Compositions for the XRD's referenceable version.
    return [name for name in versions if versions[name] == definition.api_version] or list(versions)


def _only(names: list[str], composite: Composite, catalog: CompositionCatalog) -> str:
    if not names:
        selects = composite.setting("compositionSelector")
        suffix = " that matches its compositionSelector" if selects else ""
        raise _missing(f"a Composition for {composite.definition.kind}{suffix}", catalog)
    if len(names) > 1:
        message = f"Crossplane would pick one of the Compositions {', '.join(names)} at random"
        raise UnpredictableError("composition", message)
    return names[0]


def _revision_labels(composite: Composite) -> Object:
    if composite.is_manual:  # Crossplane uses the selector only under the Automatic policy.
        return {}
    selector = composite.setting("compositionRevisionSelector")
    if selector is None and not composite.setting("compositionRevisionRef"):
        selector = composite.definition.setting("defaultCompositionRevisionSelector")
    wanted = as_map(dig(selector, "matchLabels"))
    return {key: value for key, value in wanted.items() if key != COMPOSITION_NAME}


def _newest(name: str, wanted: Object, catalog: CompositionCatalog) -> Resource | None:
    def number(revision: Resource) -> int:
        value = dig(revision.body, "spec", "revision")
        return value if isinstance(value, int) else 0

    labels = wanted | {COMPOSITION_NAME: name}
    revisions = [r for r in catalog.of_kind(GROUP, "CompositionRevision") if has_labels(r, labels)]
    return max(revisions, key=number, default=None)


def _missing(what: str, catalog: CompositionCatalog) -> CompositionError:
    if catalog.complete:
        return CompositionError(f"it needs {what}, and there is none")
    message = f"it needs {what}, which is in neither the input nor the baseline"
    return UnpredictableError("composition", message)
