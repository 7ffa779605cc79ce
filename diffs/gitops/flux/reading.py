"""Look up the objects that one Kustomization or HelmRelease refers to, and keep a list of them."""

from diffs.load.excerpt import Excerpt
from diffs.load.follower import Repository
from diffs.model.paths import describe
from diffs.model.resource import Address, Resource


class Reading:
    def __init__(self, pointer: Resource, repository: Repository) -> None:
        self.pointer, self.repository, self.builds = pointer, repository, repository.builds
        self.namespace = repository.namespace_of(pointer)
        self.spec = Excerpt.of(pointer)["spec"]
        self.needs: dict[Resource, None] = {}
        # The objects that Flux cannot do without, and that were not found.
        self.missing: set[Address] = set()

    def find(self, address: Address) -> Resource | None:
        found = self.repository.find(address)
        if found:
            self.needs[found] = None
        return found


def checked_spec(resource: Resource, shape: object) -> Excerpt:
    spec = Excerpt.of(resource)["spec"]
    spec.check(shape, False, f"the spec of {resource.kind} {resource.name}")
    return spec


def address_in(reference: Excerpt, group: str, namespace: str, kind: str = "") -> Address:
    """Read a reference such as `sourceRef`. `namespace` is that of the object which has it."""
    kind, name = kind or reference["kind"].value, reference["name"].value
    if not (kind and name):
        raise reference.error(f"{describe(reference.path)} needs a kind and a name")
    return Address(group, str(kind), str(reference["namespace"].value or namespace), str(name))


def named(address: Address) -> str:
    return f"{address.kind} {address.namespace}/{address.name}"
