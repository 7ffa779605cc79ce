"""Read which other objects a step asks for, and note those that the plan cannot see."""

from collections.abc import Iterator
from typing import Final

from diffs.expand.crossplane.functions.run import PipelineRun, ResourceSelector
from diffs.expand.crossplane.functions.template_request import RequiredResources
from diffs.expand.crossplane.values.errors import UnpredictableError
from diffs.load.excerpt import Excerpt
from diffs.model.values import Json, as_map, dig

# How often Crossplane reruns a step that asks for other resources.
MAX_FETCHES: Final = 5


def selector_of(written: Json, name_key: str) -> ResourceSelector:
    name, namespace = dig(written, name_key), dig(written, "namespace")
    return ResourceSelector(
        str(dig(written, "apiVersion")),
        str(dig(written, "kind")),
        str(name) if name else None,
        as_map(dig(written, "matchLabels")),
        str(namespace) if namespace else None,
    )


def listed_selectors(step: Excerpt) -> Iterator[tuple[str, ResourceSelector]]:
    for entry in step["requirements"]["requiredResources"]:
        yield str(entry["requirementName"].value), selector_of(entry.value, "name")


def note_missing(
    asker: str,
    asked: dict[str, ResourceSelector],
    required: RequiredResources,
    step: Excerpt,
    run: PipelineRun,
) -> None:
    for name in () if run.lookup.complete else required:
        if not required[name] and not run.lookup.is_deleted(asked[name]):
            message = f'{asker} asks for "{name}", which is in neither the input nor the baseline'
            run.unknowns.append(UnpredictableError("resources", message, step["input"].cause()))
