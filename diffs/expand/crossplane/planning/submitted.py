"""Checks the submitted objects for what no single composite's plan covers."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Final

import orjson

from diffs.expand.crossplane.api.dependencies import ANY_KIND
from diffs.expand.crossplane.api.labels import GROUP, RESOURCE_NAME
from diffs.expand.crossplane.api.managed_resources import is_managed, note_external_effects
from diffs.expand.crossplane.controller.observed import controller_of
from diffs.expand.crossplane.planning.edits import Edits
from diffs.expand.crossplane.values.errors import CompositionError
from diffs.expand.world import GroupKind
from diffs.model.change import Change
from diffs.model.diagnostic import Diagnostic
from diffs.model.errors import UnreadableError
from diffs.model.findings import Findings
from diffs.model.resource import Resource
from diffs.model.values import dig
from diffs.model.wording import some_of

_NOT_FOUND: Final = (
    "was found in the input or the baseline. Use --live or --current to see the composites "
    "that this edit affects."
)


def check_submitted(edits: Edits, roots: list[Resource], found: list[Diagnostic]) -> Findings:
    findings = Findings(diagnostics=[*found, *_invalid(edits), *_unseen_composites(edits, roots)])
    world = edits.world
    for address, message in edits.rejections.items():
        if (change := world.change(address)) and (resource := world.submitted.get(address)):
            findings.changes.append(replace(change, action="rejected", error=message))
            findings.diagnostics.append(Diagnostic.about(resource, "error", "rejected", message))
    managed = (resource.address for resource in world.submitted if is_managed(resource.body))
    for address in (*managed, *world.deleted):
        change = world.change(address)
        if change is not None and edits.before.definition(address.group, address.kind) is None:
            noted = replace(change, details=change.details.copy())
            findings.diagnostics += [*note_external_effects(noted), *_already_composed(noted)]
            if noted.details != change.details:
                findings.changes.append(noted)
    return findings


def _already_composed(change: Change) -> Iterator[Diagnostic]:
    owner = controller_of(change.before or {})
    if owner and dig(change.before, "metadata", "annotations", RESOURCE_NAME):
        message = (
            f"{owner.get('kind')} {owner.get('name')} composes this object, and will restore "
            "what its Composition sets. The plan does not show how else the composite reacts."
        )
        where = change.origin
        yield Diagnostic("warning", "not-followed", message, change.address, where.file, where.line)


def _invalid(edits: Edits) -> Iterator[Diagnostic]:
    for composition in edits.world.submitted.of_kind(GROUP, "Composition"):
        try:
            if composition.address in edits.edited:
                edits.after.pipeline(composition)
        except CompositionError as error:
            message = f"Every composite that uses this Composition will fail: {error}."
            where = error.where if error.where.file else composition.origin
            address = str(composition.address)
            yield Diagnostic(
                "error", "composition-invalid", message, address, where.file, where.line
            )


def _unseen_composites(edits: Edits, roots: list[Resource]) -> Iterator[Diagnostic]:
    """Reports that an edit may affect composites that the plan cannot see."""
    try:
        compositions = list(edits.after.compositions.values())
    except UnreadableError as error:
        message = (
            f"The Compositions cannot be listed, so any of them may read an edited object: {error}"
        )
        if edits.edited and edits.world.baseline_kind != "none":
            yield Diagnostic("error", "unknown-composites", message)
        elif edits.changes_kind(ANY_KIND):
            yield Diagnostic("note", "no-composites", message)
        return
    planned = _planned_kinds(edits, roots, compositions)
    yield from _edited_functions(edits, planned)
    if edits.before.complete:
        return
    for kind, contents in edits.affected_compositions.items():
        for name, content in () if kind in planned else contents.items():
            message = f'No {kind[1]} that uses Composition "{name}" {_NOT_FOUND}'
            yield Diagnostic.about(content, "note", "no-composites", message)
    if not roots and not edits.affected_compositions and edits.changes_kind("EnvironmentConfig"):
        message = f"No Composition that reads the EnvironmentConfig {_NOT_FOUND}"
        yield Diagnostic("note", "no-composites", message)


def _edited_functions(edits: Edits, planned: set[GroupKind]) -> Iterator[Diagnostic]:
    """Reports an edit of a function's source, since no submitted object shows that edit."""
    for kind, contents in edits.affected_compositions.items() if edits.world.base else ():
        for name, content in contents.items():
            if content.address in edits.edited or not (files := edits.edited_files(content)):
                continue
            message = f'The edit to {some_of(files)} changes a function of Composition "{name}".'
            address = str(content.address)
            if kind in planned or edits.before.complete:
                yield Diagnostic("warning", "function-edited", message, address, files[0])
            else:
                message += f" No {kind[1]} {_NOT_FOUND}"
                yield Diagnostic("error", "unknown-composites", message, address, files[0])


def _planned_kinds(
    edits: Edits, roots: list[Resource], compositions: list[Resource]
) -> set[GroupKind]:
    """Returns the composite kinds that are planned, or may be nested in a planned composite."""
    definitions = filter(
        None,
        (
            edits.before.definition(r.group, r.kind) or edits.after.definition(r.group, r.kind)
            for r in roots
        ),
    )
    planned = {(definition.group, definition.kind) for definition in definitions}
    for composition in (
        compositions if planned and edits.affected_compositions.keys() - planned else ()
    ):
        spec = composition.body.get("spec")
        text = orjson.dumps([dig(spec, "pipeline"), dig(spec, "resources")]).decode()
        planned.update(kind for kind in edits.affected_compositions if kind[1] in text)
    return planned
