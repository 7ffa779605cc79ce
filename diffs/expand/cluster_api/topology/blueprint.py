"""Gathers everything that one Cluster's objects are derived from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from diffs.expand.cluster_api.api.fields import maps, text
from diffs.expand.cluster_api.topology.inputs import (
    ClassLayout,
    ClassTemplate,
    Cluster,
    Part,
    ReconcileError,
    Role,
    Section,
    TemplateReference,
)
from diffs.expand.cluster_api.topology.patches import (
    Operation,
    Patched,
    apply_patches,
    operations_of,
)
from diffs.expand.cluster_api.topology.rendering import Renderer
from diffs.expand.cluster_api.topology.variables import Variables
from diffs.model.paths import describe
from diffs.model.resource import Resource
from diffs.model.values import Object

TemplateLoader = Callable[[TemplateReference], ClassTemplate | None]


class ClusterClass(ClassLayout):
    """A ClusterClass with its templates and patches, loaded once for all of its Clusters."""

    def __init__(self, body: Object, source: Resource, load: TemplateLoader) -> None:
        super().__init__(body, source)
        self.variables = Variables(self)
        self.operations = list(operations_of(self))
        self.external_patches = [
            patch for patch in maps(self.spec, "patches") if patch.get("external")
        ]
        # Whether a Runtime Extension patches the templates, rather than only validating them.
        self.is_extended = any(
            text(patch, "external", "generatePatchesExtension") for patch in self.external_patches
        )
        self.patches_metadata = any(
            text(operation.spec, "path").startswith("/spec/template/metadata")
            or text(operation.spec, "path") in ("/spec", "/spec/template")
            for operation in self.operations
        )
        self._load = load
        self._renderer = Renderer()
        self._selected: dict[tuple[Role, Part], list[Operation]] = {}

    @cached_property
    def templates(self) -> dict[Role, dict[Part, ClassTemplate]]:
        """Load all templates, as the controller does: even an unused one must exist."""
        return {
            role: {part: self._template(reference) for part, reference in references.items()}
            for role, references in self.references.items()
        }

    def patch(
        self, role: Role, part: Part, data: Object, is_proven: Callable[[Operation], bool]
    ) -> Patched:
        """Patch one template. A worker's `role` names its class; `data` holds the variables."""
        template = self.templates[role][part].body
        if (role, part) not in self._selected:
            self._selected[role, part] = [
                op for op in self.operations if op.selects(role, template)
            ]
        return apply_patches(
            self, self._selected[role, part], template, data, self._renderer, is_proven
        )

    def has_operation(self, operation: Operation) -> bool:
        """Tell whether this class has an equal operation, at any position in the same patch."""
        return operation.identity in self._identities

    @cached_property
    def _identities(self) -> set[bytes]:
        return {operation.identity for operation in self.operations}

    def _template(self, reference: TemplateReference) -> ClassTemplate:
        if template := self._load(reference):
            return template
        address = reference.address
        if not (address.kind and address.name):
            message = (
                f"ClusterClass {self.address.name} names no template at {describe(reference.path)}"
                "; give it an apiVersion, a kind and a name"
            )
            raise ReconcileError("missing-template", message, self.cause(reference.path))
        message = (
            f"ClusterClass {self.address.name} needs {address.kind} {address.name}, "
            "which the baseline lacks and the input would not create"
        )
        raise ReconcileError("missing-template", message, self.cause(reference.path))


@dataclass(frozen=True)
class Blueprint:
    cluster: Cluster
    cluster_class: ClusterClass
    # Whether the control plane has the field layout of the v1beta1 contract.
    old_contract: bool
    uid: str
    # Whether the baseline proves that an operation works, although the template lacks its target.
    is_proven: Callable[[Operation], bool] = lambda _: False

    def patch(self, role: Role, part: Part, data: Object) -> Patched:
        return self.cluster_class.patch(self.cluster.class_role(role), part, data, self.is_proven)

    def class_section(self, role: Role) -> Section:
        class_role = self.cluster.class_role(role)
        if class_role not in self.cluster_class.sections:
            name = self.cluster_class.address.name
            message = f"{role} uses worker class {class_role.name}, which {name} does not define"
            where = self.cluster.cause((*self.cluster.sections[role].path, "class"))
            raise ReconcileError("missing-worker-class", message, where)
        return self.cluster_class.sections[class_role]

    def templates(self, role: Role) -> dict[Part, ClassTemplate]:
        self.class_section(role)
        return self.cluster_class.templates[self.cluster.class_role(role)]


def extension_names(patch: Object) -> list[str]:
    hooks = ("generatePatchesExtension", "validateTopologyExtension")
    return [name for hook in hooks if (name := text(patch, "external", hook))]
