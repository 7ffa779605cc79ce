"""Indexes a plan's ClusterClasses, templates and Clusters, before and after admission.

Units share one FleetIndex only as a cache: everything in it is derived from the World alone.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial

from diffs.compare.changes import describe_change
from diffs.expand.cluster_api.api import names
from diffs.expand.cluster_api.api.conversion import at_version, moves_of
from diffs.expand.cluster_api.api.defaults import with_defaults, with_defaults_of
from diffs.expand.cluster_api.api.fields import labels_of, maps, text
from diffs.expand.cluster_api.api.machines import UNROLLED_KINDS, is_machine_group, referenced
from diffs.expand.cluster_api.api.ownership import written_spec
from diffs.expand.cluster_api.planning.renamed_templates import renamed_templates
from diffs.expand.cluster_api.planning.replicas import with_default_replicas
from diffs.expand.cluster_api.topology.blueprint import ClusterClass, extension_names
from diffs.expand.cluster_api.topology.inputs import (
    ClassTemplate,
    Cluster,
    TemplateReference,
    class_address,
    is_class,
)
from diffs.expand.cluster_api.webhooks.cluster_class import class_problems
from diffs.expand.cluster_api.webhooks.providers import (
    inner_spec_changes,
    is_immutable_template,
    provider_problems,
    skipped_minor,
)
from diffs.expand.world import World
from diffs.merge.problem import Problem, forbidden
from diffs.model.change import Change
from diffs.model.errors import UnreadableError
from diffs.model.outcome import Outcome
from diffs.model.resource import Address, Resource
from diffs.model.values import Object, dig

_MAX_PROBLEMS = 5


def summarise(problems: Iterable[Problem]) -> str | None:
    texts = list(dict.fromkeys(map(str, problems)))
    more = [f"and {len(texts) - _MAX_PROBLEMS} more"] if len(texts) > _MAX_PROBLEMS else []
    return "; ".join(texts[:_MAX_PROBLEMS] + more) or None


class FleetIndex:
    def __init__(self, world: World) -> None:
        self.world = world
        self.deleted = set(world.deleted)
        self._old_classes: dict[Address, ClusterClass | None] = {}
        self._new_classes: dict[Address, ClusterClass | None] = {}
        self._refusals: dict[Address, str | None] = {}
        self._listings: dict[tuple[str, str], Sequence[Resource] | UnreadableError] = {}

    @cached_property
    def touched(self) -> dict[Address, None]:
        """List the submitted and deleted objects that concern Cluster API, in order."""
        every = [*self.world.submitted.by_address, *self.world.deleted]
        return dict.fromkeys(a for a in every if a.group.endswith(names.CORE) or self._is_used(a))

    def _is_used(self, address: Address) -> bool:
        """Tell whether a template or control plane from another API group is in use."""
        if address.kind.endswith("ControlPlane"):
            return address in self._control_planes
        is_template = address.kind.endswith("Template") and "." in address.group
        return is_template and any(address in found.template_addresses for found in self.classes)

    def listing(self, kind: str, group: str = names.CORE) -> Sequence[Resource]:
        """List the stored objects of a kind, or none on a failure that `unreadable` reports."""
        if (group, kind) not in self._listings:
            # Defaulting a base's Clusters is slow, so leave that to their units, which run in
            # parallel.
            is_written = (self.world.baseline_kind, kind) == ("base", "Cluster")
            baseline = self.world.base if is_written and self.world.base else self.world.before
            try:
                self._listings[group, kind] = baseline.of_kind(group, kind)
            except UnreadableError as error:
                self._listings[group, kind] = error
        found = self._listings[group, kind]
        return () if isinstance(found, UnreadableError) else found

    def unreadable(self, kind: str) -> UnreadableError | None:
        self.listing(kind)
        found = self._listings[names.CORE, kind]
        return found if isinstance(found, UnreadableError) else None

    def change(self, address: Address) -> Change | None:
        """Give the change to a submitted object, with webhook defaults and renames worked in."""
        world = self.world
        change, manifest = world.change(address), world.submitted.get(address)
        if change is None or manifest is None:
            return change
        earlier, outcome = address, None
        if is_machine_group(address):
            outcome = with_default_replicas(change)
        elif change.action == "create" and address in self._renamed_templates:
            earlier = self._renamed_templates[address]
            old = world.change(earlier)
            if old and old.action == "delete":
                outcome = Outcome(old.before, change.after, change.fidelity)
        if outcome is None:
            return change
        previous = world.base.get(earlier) if world.base else None
        amended = describe_change(manifest, outcome, previous=previous).changes[0]
        return replace(
            amended, conflicts=change.conflicts, details=change.details | amended.details
        )

    @cached_property
    def _renamed_templates(self) -> dict[Address, Address]:
        if not self.deleted:
            return {}
        stored = [found.source for found in self.classes]
        stored += (group for groups in self.machine_groups.values() for group in groups.values())
        return renamed_templates(self.world, stored)

    def is_class_edited(self, layout: ClusterClass) -> bool:
        inputs = (layout.address, *layout.template_addresses, *self.extensions_of(layout))
        return any(map(self.world.is_edited, inputs))

    def extensions_of(self, layout: ClusterClass) -> list[Address]:
        """List the submitted ExtensionConfigs that serve the class's external patches."""
        handlers = (name for patch in layout.external_patches for name in extension_names(patch))
        used = {handler.partition(".")[2] for handler in handlers}
        return [address for address in self._extensions if address.name in used]

    @cached_property
    def _extensions(self) -> list[Address]:
        return [a for a in self.touched if (a.group, a.kind) == (names.RUNTIME, "ExtensionConfig")]

    def source(self, resource: Resource) -> Resource:
        """Return an applied object as written in its file, where lists may be in another order."""
        manifest = self.world.submitted.get(resource.address)
        return manifest if manifest and manifest.origin == resource.origin else resource

    def applied(self, address: Address, api_version: str | None = None) -> Resource | None:
        """Return an object after the apply. For a Cluster, use Admission instead."""
        baseline = self.world.before if self.refusal(address) else self.world.after
        return baseline.get(address, api_version)

    def refusal(self, address: Address) -> str | None:
        """Say why a webhook would reject a submitted or deleted object that is not a Cluster."""
        if address not in self._refusals:
            problems = self._objections(address) if self.world.is_edited(address) else ()
            self._refusals[address] = summarise(problems)
        return self._refusals[address]

    def _objections(self, address: Address) -> Iterable[Problem]:
        after = self.world.after.get(address)
        if after is None:
            users = self.users_after.get(address, ())
            return [forbidden(f"the class is used by Cluster {user.name}") for user in users]
        if is_class(address):
            users_before = (Cluster(user.body, user) for user in self.users_before.get(address, ()))
            proposed = ClusterClass(after.body, self.source(after), lambda _: None)
            return class_problems(proposed, self.old_class(address), users_before)
        before = self.world.before.get(address, after.api_version)
        problems = list(provider_problems(after.body, before.body if before else None))
        if before is not None:
            problems += skipped_minor(after.body, before.body)
            comparable = moves_of(after.body) is not None or before.api_version == after.api_version
            if (
                comparable
                and is_immutable_template(address)
                and inner_spec_changes(before.body, after.body)
            ):
                detail = "the field is immutable; give the template a new name and point to that"
                problems.append(forbidden(detail, "spec", "template", "spec"))
        return problems

    def old_class(self, address: Address) -> ClusterClass | None:
        if address not in self._old_classes:
            stored = self.world.before.get(address)
            self._old_classes[address] = (
                ClusterClass(stored.body, stored, self._old_template) if stored else None
            )
        return self._old_classes[address]

    def new_class(self, address: Address) -> ClusterClass | None:
        if address not in self._new_classes:
            found = self.applied(address)
            load = partial(self._new_template, address)
            self._new_classes[address] = (
                ClusterClass(found.body, self.source(found), load) if found else None
            )
        return self._new_classes[address]

    def _old_template(self, reference: TemplateReference) -> ClassTemplate | None:
        stored = self.world.before.get(reference.address, reference.api_version)
        return _as_read(stored, stored, reference) if stored else None

    def _new_template(self, owner: Address, reference: TemplateReference) -> ClassTemplate | None:
        address = reference.address
        found = self.applied(address, reference.api_version)
        if found is None:
            # A rejected class keeps using its old templates, so assume that nobody prunes them.
            return self._old_template(reference) if self.refusal(owner) else None
        template = _as_read(found, self.source(found), reference)
        is_new = self.world.baseline_kind == "snapshot" and self.world.before.get(address) is None
        if is_new and moves_of(template.body) is None:
            return self._with_inherited_defaults(template, owner, reference)
        return template

    def _with_inherited_defaults(
        self, template: ClassTemplate, owner: Address, reference: TemplateReference
    ) -> ClassTemplate:
        """Give a new template the defaults that the provider's webhook gave its predecessor."""
        old_class = self.old_class(owner)
        for parts in old_class.references.values() if old_class else ():
            for earlier in parts.values():
                stored = (
                    self.world.before.get(earlier.address)
                    if earlier.path == reference.path
                    else None
                )
                if stored and (stored.api_version, stored.kind) == (
                    reference.api_version,
                    reference.address.kind,
                ):
                    written = written_spec(stored.body)
                    if written:
                        spec = with_defaults_of(
                            stored.body.get("spec"), written, template.body.get("spec")
                        )
                        return ClassTemplate(template.body | {"spec": spec}, template.source)
        return template

    @cached_property
    def users_before(self) -> dict[Address | None, list[Resource]]:
        """Group the stored Clusters by the address of their ClusterClass."""
        users = defaultdict(list)
        for cluster in self.listing("Cluster"):
            users[class_address(cluster.body)].append(cluster)
        return dict(users)

    @cached_property
    def users_after(self) -> dict[Address | None, list[Address]]:
        """Group the Clusters that exist after the apply by the address of their ClusterClass."""
        users = defaultdict(list)
        for address, cluster in self._clusters.items():
            if address not in self.deleted:
                users[class_address(cluster.body)].append(address)
        return dict(users)

    @cached_property
    def _clusters(self) -> dict[Address, Resource]:
        every = [*self.listing("Cluster"), *self.world.submitted.of_kind(names.CORE, "Cluster")]
        return {cluster.address: cluster for cluster in every}

    @cached_property
    def classes(self) -> list[ClusterClass]:
        """List every ClusterClass, preferring its submitted form even if that is rejected."""
        every = [
            *self.listing("ClusterClass"),
            *self.world.submitted.of_kind(names.CORE, "ClusterClass"),
        ]
        latest = {found.address: found for found in every}
        return [ClusterClass(found.body, found, lambda _: None) for found in latest.values()]

    @cached_property
    def machine_groups(self) -> dict[Address, dict[Address, Resource]]:
        """Group the control planes and workers by Cluster, preferring their stored form."""
        stored = [*self.listing("MachineDeployment"), *self.listing("MachinePool")]
        stored += self.listing(names.KCP, names.CONTROL_PLANE)
        known = {group.address: group for group in stored}
        for address in filter(is_machine_group, self.touched):
            found = None if address in known else self._stored_or_submitted(address)
            if found and not _is_part_of_group(found):
                known[address] = found
        groups: dict[Address, dict[Address, Resource]] = defaultdict(dict)
        for address, group in known.items():
            name = text(group.body, "spec", "clusterName") or text(
                labels_of(group.body), names.CLUSTER_NAME
            )
            fallback = Address(names.CORE, "Cluster", address.namespace, name or address.name)
            groups[self._control_planes.get(address, fallback)][address] = group
        return dict(groups)

    @cached_property
    def machine_sets(self) -> dict[tuple[str | None, str], list[Object]]:
        """Group the stored MachineSets by the namespace and name of their MachineDeployment."""
        sets = defaultdict(list)
        for found in self.listing("MachineSet"):
            owner = text(found.labels, names.DEPLOYMENT_LABEL)
            sets[found.address.namespace, owner].append(found.body)
        return dict(sets)

    @cached_property
    def _control_planes(self) -> dict[Address | None, Address]:
        """Map each control plane to the Cluster that refers to it."""
        return {
            referenced(dig(cluster.body, "spec", "controlPlaneRef"), address.namespace): address
            for address, cluster in self._clusters.items()
        }

    def _stored_or_submitted(self, address: Address) -> Resource | None:
        try:
            return self.world.before.get(address) or self.world.submitted.get(address)
        except UnreadableError:
            return self.world.submitted.get(address)


def _is_part_of_group(found: Resource) -> bool:
    """Tell whether a Machine or MachineSet is already counted with the group that controls it."""
    owners = maps(found.metadata, "ownerReferences")
    return found.kind in UNROLLED_KINDS and any(owner.get("controller") for owner in owners)


def _as_read(found: Resource, source: Resource, reference: TemplateReference) -> ClassTemplate:
    body = at_version(found.body, reference.api_version.rpartition("/")[2])
    return ClassTemplate(with_defaults(body), source)
