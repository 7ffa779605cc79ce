"""Derives the desired objects for one role of a Cluster."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from diffs.expand.cluster_api.api import names
from diffs.expand.cluster_api.api.conversion import at_version, move_down, moved_path
from diffs.expand.cluster_api.api.fields import (
    Keys,
    annotations_of,
    keys,
    labels_of,
    put,
    text,
    without_empties,
)
from diffs.expand.cluster_api.api.moves import CONTROL_PLANE_CONTRACT
from diffs.expand.cluster_api.topology.blueprint import Blueprint
from diffs.expand.cluster_api.topology.builtin_variables import template_data, visible_annotations
from diffs.expand.cluster_api.topology.inputs import (
    MACHINE_REFERENCES,
    ROLE_LABELS,
    WORKER_KINDS,
    ClassTemplate,
    Part,
    Role,
)
from diffs.expand.cluster_api.topology.naming import default_name, templated_name
from diffs.expand.cluster_api.topology.patches import Patched
from diffs.expand.cluster_api.topology.settings import SETTINGS
from diffs.model.merge_patch import apply_merge_patch
from diffs.model.resource import group_of
from diffs.model.values import RANDOM_SUFFIX, Json, Object, as_map, clone, dig

_UPGRADE_CONTROLS = (names.DEFER_UPGRADE, names.HOLD_UPGRADE)


@dataclass(slots=True)
class Derived:
    """A desired object. If it comes from a template, this also records how that was patched."""

    body: Object
    template: ClassTemplate | None = None
    patched: Patched | None = None
    data: Object = field(default_factory=dict)

    @property
    def is_clone(self) -> bool:
        """Tell a clone of a template, which rotates, from an object made from a template."""
        return self.template is not None and self.body["kind"] == self.template.body["kind"]

    def patched_metadata(self) -> list[tuple[Keys, Json]]:
        """List the labels and annotations that patches set, with their paths in `body`."""
        if self.template is None or self.patched is None or not self.patched.writes:
            return []
        before, after = (
            dig(t, "spec", "template") for t in (self.template.body, self.patched.template)
        )
        parent = ("spec", "template", "metadata") if self.is_clone else ("metadata",)
        return [
            ((*parent, section, key), value)
            for section in ("labels", "annotations")
            for key, value in as_map(dig(after, "metadata", section)).items()
            if dig(before, "metadata", section, key) != value
        ]


def with_patched_metadata(derived: Derived, earlier: Derived | None, stored: Object) -> Derived:
    """Add the metadata that patches set, if `stored` shows that the controller copies it.

    Cluster API drops such metadata before v1.14, and copies it from v1.14 on.
    """
    fields = derived.patched_metadata()
    known = fields + (earlier.patched_metadata() if earlier else [])
    if not any(dig(stored, *path) == value for path, value in known):
        return derived
    body = clone(derived.body)
    for path, value in fields:
        put(body, path, value)
    return replace(derived, body=body)


def derive(
    blueprint: Blueprint,
    role: Role,
    version: str,
    known_names: Mapping[Part, str],
    suffix: str = RANDOM_SUFFIX,
    core_version: str = names.V1BETA2,
) -> dict[Part, Derived]:
    """Derive a role's desired objects. `core_version` is the API version for core kinds."""
    return _Deriver(blueprint, role, version, known_names, suffix, core_version).objects()


def health_check_of(section: Object) -> Object | None:
    """Return the health check that a section of a class or topology defines, or None."""
    check = as_map(section.get("healthCheck"))
    definition = {key: check[key] for key in ("checks", "remediation") if check.get(key)}
    return definition or None


class _Deriver:
    def __init__(
        self,
        blueprint: Blueprint,
        role: Role,
        version: str,
        known_names: Mapping[Part, str],
        suffix: str,
        core_version: str,
    ) -> None:
        self.blueprint, self.role, self.version = blueprint, role, version
        self.cluster = blueprint.cluster
        self.core_version = core_version
        self.entry = self.cluster.sections[role].spec
        self.definition = blueprint.class_section(role).spec
        self.templates = blueprint.templates(role)
        self.labels = {names.CLUSTER_NAME: self.cluster.name, names.OWNED: ""}
        if role.name is not None:
            self.labels[ROLE_LABELS[role.family]] = role.name
        self.names = dict.fromkeys(self.templates, default_name(self.cluster.name, role, suffix))
        self.names |= {"main": known_names.get("main") or self._main_name(suffix), **known_names}

    def objects(self) -> dict[Part, Derived]:
        derived = {part: self._from_template(part) for part in self.templates}
        if self.role.name is not None:
            derived["main"] = Derived(self._workers(derived))
        main = derived["main"].body
        if self.role.family == "controlPlane":
            main["metadata"] = _with_metadata(main["metadata"], self._metadata())
        data = template_data(self.blueprint, self.role, self.version, self.names, main)
        for part in self.templates:
            self._patch(part, derived[part], data)
        if self.role.family == "controlPlane":
            self._complete_control_plane(main, derived.get("infrastructure"))
        if health_check := self._health_check():
            derived["healthCheck"] = Derived(health_check)
        return derived

    def _main_name(self, suffix: str) -> str:
        if template := text(self.definition, "naming", "template"):
            return templated_name(template, self.cluster.name, self.role, suffix)
        return default_name(self.cluster.name, self.role, suffix)

    def _metadata(self) -> Object:
        """Build the labels and annotations for a group and its machines."""
        annotations = annotations_of(self.definition) | annotations_of(self.entry)
        if self.role.name is not None:
            annotations = {k: v for k, v in annotations.items() if k not in _UPGRADE_CONTROLS}
        labels = labels_of(self.definition) | labels_of(self.entry) | self.labels
        return {"labels": labels} | ({"annotations": annotations} if annotations else {})

    def _identity(self, name: str, owned_by_cluster: bool = False) -> Object:
        identity: Object = {"name": name, "namespace": self.cluster.namespace}
        if owned_by_cluster and (uid := text(self.cluster.body, "metadata", "uid")):
            owner = {"apiVersion": f"{names.CORE}/{self.core_version}", "kind": "Cluster"}
            identity["ownerReferences"] = [owner | {"name": self.cluster.name, "uid": uid}]
        return identity

    def _from_template(self, part: Part) -> Derived:
        template = self.templates[part]
        source, kind = template.body, template.body["kind"]
        is_clone = part != "main" and self.role.family != "machinePool"
        inherited = source if is_clone else dig(source, "spec", "template")
        cloned_from = {
            names.CLONED_FROM_NAME: template.source.name,
            names.CLONED_FROM_GROUP_KIND: f"{kind}.{group_of(source['apiVersion'])}",
        }
        metadata = self._identity(self.names[part], owned_by_cluster=part != "main") | {
            "labels": labels_of(inherited) | self.labels,
            "annotations": visible_annotations(inherited) | cloned_from,
        }
        kind = kind if is_clone else kind.removesuffix("Template")
        return Derived(
            {"apiVersion": source["apiVersion"], "kind": kind, "metadata": metadata}, template
        )

    def _patch(self, part: Part, derived: Derived, data: Object) -> None:
        source = self.templates[part].body
        derived.data = data
        derived.patched = self.blueprint.patch(self.role, part, data)
        # The controller copies back only spec.template.spec, and ignores a patch that removes it.
        spec = dig(derived.patched.template, "spec", "template", "spec")
        spec = dig(source, "spec", "template", "spec") if spec is None else spec
        if derived.is_clone and "spec" in source:
            derived.body["spec"] = clone(source["spec"])
        if spec is not None:
            put(derived.body, keys("spec.template.spec" if derived.is_clone else "spec"), spec)

    def _with_settings(self, body: Object) -> Object:
        for section in (self.definition, self.entry):
            for source, target in SETTINGS[self.role.family]:
                if source[0] in section and (value := dig(section, *source)) not in (None, "", {}):
                    put(body, target, value)
        return body

    def _reference(self, target: Object, old_form: bool) -> Object:
        reference = {"kind": target["kind"], "name": target["metadata"]["name"]}
        if old_form:
            return reference | {
                "apiVersion": target["apiVersion"],
                "namespace": self.cluster.namespace,
            }
        return reference | {"apiGroup": group_of(target["apiVersion"])}

    def _complete_control_plane(self, body: Object, machines: Derived | None) -> None:
        """Set the control plane fields that the topology controls. Patches cannot override them."""
        old_contract = self.blueprint.old_contract
        moves = CONTROL_PLANE_CONTRACT if old_contract else ()
        body["spec"] = clone(as_map(body.get("spec")))
        unpatched = {"spec": dig(self.templates["main"].body, "spec", "template", "spec")}
        for setting in SETTINGS["controlPlane"]:
            path = tuple(map(str, moved_path(setting.target, moves, up=False)))
            if (value := dig(unpatched, *path)) is not None:
                put(body, path, value)
        chosen = self._with_settings({"spec": {"version": self.version}})
        move_down(chosen, moves)
        body["spec"] = apply_merge_patch(body["spec"], chosen["spec"])
        if machines is not None:
            holder = keys("spec.machineTemplate" if old_contract else "spec.machineTemplate.spec")
            put(body, (*holder, "infrastructureRef"), self._reference(machines.body, old_contract))
            own = as_map(dig(unpatched, "spec", "machineTemplate", "metadata"))
            put(body, keys("spec.machineTemplate.metadata"), _with_metadata(own, self._metadata()))

    def _workers(self, derived: Mapping[Part, Derived]) -> Object:
        metadata = self._metadata()
        machine = {"clusterName": self.cluster.name, "version": self.version}
        spec = {
            "clusterName": self.cluster.name,
            "template": {"metadata": metadata, "spec": machine},
        }
        if self.role.family == "machineDeployment":
            spec["selector"] = {"matchLabels": self.labels}
        body = self._with_settings(self._core(WORKER_KINDS[self.role.family], metadata, spec))
        body = at_version(body, self.core_version)
        for part, path in MACHINE_REFERENCES.items():
            put(body, path, self._reference(derived[part].body, self.core_version == names.V1BETA1))
        return body

    def _health_check(self) -> Object | None:
        check = health_check_of(self.entry) or health_check_of(self.definition)
        if (
            check is None
            or self.role.family == "machinePool"
            or "infrastructure" not in self.templates
            or dig(self.entry, "healthCheck", "enabled") is False
        ):
            return None
        target = {names.CONTROL_PLANE_LABEL: ""}
        if self.role.name is not None:
            target = {names.DEPLOYMENT_NAME: self.role.name}
        spec = apply_merge_patch({"checks": {"nodeStartupTimeoutSeconds": 600}}, check)
        spec = without_empties(apply_merge_patch(spec, {"remediation": {"maxInFlight": None}}))
        spec |= {
            "clusterName": self.cluster.name,
            "selector": {"matchLabels": {names.OWNED: ""} | target},
        }
        labels = {names.CLUSTER_NAME: self.cluster.name, names.OWNED: ""}
        metadata = self._identity(self.names["main"], owned_by_cluster=True) | {"labels": labels}
        return at_version(self._core("MachineHealthCheck", metadata, spec), self.core_version)

    def _core(self, kind: str, metadata: Object, spec: Object) -> Object:
        return {
            "apiVersion": f"{names.CORE}/{names.V1BETA2}",
            "kind": kind,
            "metadata": self._identity(self.names["main"]) | metadata,
            "spec": spec,
        }


def _with_metadata(own: Object, added: Object) -> Object:
    return own | {key: as_map(own.get(key)) | values for key, values in added.items()}
