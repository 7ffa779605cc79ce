"""Say which code each step runs on each side of a plan, and which of that code is edited."""

from functools import cached_property
from typing import cast

from diffs.expand.crossplane.api.dependencies import function_address
from diffs.expand.crossplane.api.labels import GROUP, composition_name
from diffs.expand.crossplane.values.errors import UnpredictableError
from diffs.expand.world import World
from diffs.load.function_code import CodeByStep, FunctionCode, code_key
from diffs.model.baseline import Store
from diffs.model.endpoints import Endpoint
from diffs.model.resource import Resource
from diffs.model.values import Json, as_list, dig


class FunctionVersions:
    def __init__(self, world: World) -> None:
        self._world = world
        self._endpoints = {endpoint.name: endpoint for endpoint in world.functions}

    def code_of(self, composition: str, step: Json, is_before: bool) -> FunctionCode | None:
        if not (self._new or self._old):
            return None
        key = code_key(step)
        # A path may lead elsewhere from each Composition. One that is only stored takes any.
        new, old = (
            by_name.get(composition) or next(iter(by_name.values()), None)
            for by_name in (self._new.get(key, {}), self._old.get(key, {}))
        )
        if not is_before:
            return new or old
        # Without a base, the repository's files are known only as they are now.
        return old or (None if new is None or new.own_files else new)

    def endpoint_of(self, composition: str, step: Json, is_before: bool) -> Endpoint | None:
        name = str(dig(step, "functionRef", "name"))
        endpoint = self._endpoints.get(name)
        if (
            endpoint
            and is_before
            and (self._is_upgraded(name) or self._edited_files(composition, step))
        ):
            message = (
                f'function "{name}" is another version than the one at {endpoint.address}; '
                "plan with --live or --current"
            )
            raise UnpredictableError("function", message)
        return endpoint

    def edited_files(self, composition: Resource) -> list[str]:
        """List the edited source files of a Composition's functions. With no base, any may be."""
        steps = as_list(dig(composition.body, "spec", "pipeline")) if self._new else ()
        name = composition_name(composition)
        return sorted({file for step in steps for file in self._edited_files(name, step)})

    def _edited_files(self, composition: str, step: Json) -> list[str]:
        new, old = (self.code_of(composition, step, is_before) for is_before in (False, True))
        if new is None or (old and old.digest == new.digest):
            return []
        earlier = old.own_files if old else {}
        hashes, earlier_hashes = set(new.own_files.values()), set(earlier.values())
        edited = [name for name, hashed in new.own_files.items() if hashed not in earlier_hashes]
        removed = [name for name, hashed in earlier.items() if hashed not in hashes]
        return edited or removed or list(new.own_files)

    def _is_upgraded(self, name: str) -> bool:
        world, address = self._world, function_address(name)
        if not world.is_edited(address):
            return False
        old, new = (side.get(address) for side in (world.before, world.after))
        return len({str(dig(one.body, "spec", "package")) for one in (old, new) if one}) > 1

    @cached_property
    def _new(self) -> dict[bytes, dict[str, FunctionCode]]:
        return _code_in(self._world.submitted)

    @cached_property
    def _old(self) -> dict[bytes, dict[str, FunctionCode]]:
        return _code_in(self._world.base or Store())


def _code_in(side: Store) -> dict[bytes, dict[str, FunctionCode]]:
    """Index the code by step, and then by the name of the Composition."""
    found: dict[bytes, dict[str, FunctionCode]] = {}
    for composition in side.of_kind(GROUP, "Composition"):
        for key, code in cast(CodeByStep, composition.code or {}).items():
            found.setdefault(key, {})[composition.name] = code
    return found
