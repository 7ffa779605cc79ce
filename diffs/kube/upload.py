"""Find the other submitted objects that affect one object. Its dry run cannot see them."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Final

from diffs.model.baseline import Store
from diffs.model.paths import leaves
from diffs.model.resource import Address, Resource
from diffs.model.values import Object, dig

CRD: Final = ("apiextensions.k8s.io", "CustomResourceDefinition")
_DEFINITIONS: Final = (CRD, ("apiextensions.crossplane.io", "CompositeResourceDefinition"))


class Upload:
    def __init__(self, submitted: Store) -> None:
        self.objects = submitted
        self._definitions = {
            (str(dig(spec, "group")), str(dig(spec, names, "kind"))): definition
            for group, kind in _DEFINITIONS
            for definition in submitted.of_kind(group, kind)
            for spec in [definition.body.get("spec")]
            for names in ("names", "claimNames")
        }

    def packages(self) -> list[Resource]:
        """Crossplane packages: they install kinds that cannot be known beforehand."""
        kinds = ("Provider", "Configuration")
        return [
            found for kind in kinds for found in self.objects.of_kind("pkg.crossplane.io", kind)
        ]

    def definition_of(self, address: Address) -> Resource | None:
        return self._definitions.get((address.group, address.kind))

    def namespace_of(self, address: Address) -> Resource | None:
        return self.objects.get(Address("", "Namespace", None, address.namespace or ""))

    def named_by(self, body: Object) -> Iterator[Resource]:
        """Its namespace, and objects whose name it mentions: a class, a role, an account."""
        address = Address.of(body)
        content = {key: value for key, value in body.items() if key != "metadata"}
        names = (value for path, value in leaves(content) if _is_reference(str(path[-1])))
        for name in dict.fromkeys(name for name in names if isinstance(name, str)):
            for other in self._by_name.get(name, ()):
                in_reach = other.namespace in (None, address.namespace)
                if other.address != address and (in_reach or other.kind == "ClusterClass"):
                    yield other
        if namespace := self.namespace_of(address):
            yield namespace

    @cached_property
    def _by_name(self) -> dict[str, list[Resource]]:
        index = defaultdict(list)
        for resource in self.objects:
            index[resource.name].append(resource)
        return index


def _is_reference(key: str) -> bool:
    return key.lower().endswith(("name", "class", "account"))
