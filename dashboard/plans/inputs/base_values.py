"""Works out the old version's chart values, where a request does not name them."""

from collections.abc import Collection
from dataclasses import replace

from django.conf import settings

from dashboard.core import side_process
from dashboard.core.errors import InvalidError
from dashboard.core.uploads import Files
from dashboard.plans.inputs.upload_checks import SCREENING
from dashboard.plans.requests import NO_VALUES, PlanRequest
from diffs.load.sources import open_upload
from diffs.load.trees import is_dangling
from diffs.model.wording import some_of


def with_base_values(request: PlanRequest) -> PlanRequest:
    """Complete the old side as `topoplan plan` does: what it does not name is as on the new one."""
    if not request.desired:
        return request
    base = request.base or (request.desired if request.base_values else [])
    has_files = any(name for name, _ in request.base_values)
    if not base or has_files or not (request.values or request.base_values):
        return replace(request, base=base)
    sets = request.base_values or [item for item in request.values if not item[0]]
    if files := [file for file in request.values if file[0]]:
        with SCREENING:
            files = side_process.call(_as_in_base, files, request.desired, base)
    return replace(request, base=base, base_values=(files or NO_VALUES) + sets)


def _as_in_base(values: Files, desired: Files, base: Files) -> Files:
    """Replace each values file that is part of the new version with the old version's copy."""
    new, old = _contents(desired), _contents(base)
    files = []
    for name, data in values:
        paths = _likeliest(name, data, [path for path, content in new.items() if content == data])
        earlier = {_earlier_content(path, new, old) for path in paths} or {data}
        if len(earlier) > 1:
            raise InvalidError(
                f"The values file {name} equals each of {some_of([path[1:] for path in paths])}, "
                "which differ in the old version. Add the old version's values too.",
                field="base_values",
            )
        files += [(name, content) for content in earlier if content is not None]
    return files


def _likeliest(name: str, data: bytes, copies: list[str]) -> list[str]:
    """Pick the copies that share the longest ending with a name. Empty files are all alike."""
    steps = name.split("/")
    for ending in ("/".join(steps[start:]) for start in range(len(steps))):
        if namesakes := [path for path in copies if path.endswith(f"/{ending}")]:
            return namesakes
    return copies if data.strip() else []


def _earlier_content(path: str, new: Collection[str], old: dict[str, bytes]) -> bytes | None:
    """Find a path in the old version. Either upload may have a top folder of its own."""
    inner, top = path.removeprefix(_top(new)), _top(old)
    return next((old[twin] for twin in (path, top + inner, inner, top + path) if twin in old), None)


def _top(paths: Collection[str]) -> str:
    tops = {"/".join(path.split("/")[:-1][:2]) for path in paths}
    return tops.pop() if len(tops) == 1 else ""


def _contents(upload: Files) -> dict[str, bytes]:
    tree = open_upload(upload, settings.LIMITS)[0].tree
    return {path: tree.peek(path) for path in tree.walk("/") if not is_dangling(tree, path)}
