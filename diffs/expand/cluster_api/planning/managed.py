"""Plans the objects that a Cluster's topology manages."""

from dataclasses import dataclass, replace

from diffs.expand.cluster_api.api import names
from diffs.expand.cluster_api.api.fields import annotations_of, text
from diffs.expand.cluster_api.api.machines import machine_count
from diffs.expand.cluster_api.planning.admission import Admission
from diffs.expand.cluster_api.planning.current import Current
from diffs.expand.cluster_api.planning.fleet_index import summarise
from diffs.expand.cluster_api.planning.generated import RoleReporter
from diffs.expand.cluster_api.planning.reconcile import (
    Reconciler,
    RolePlan,
    deletion,
    stop_at_failure,
)
from diffs.expand.cluster_api.planning.report import ClusterReport
from diffs.expand.cluster_api.topology.blueprint import Blueprint, extension_names
from diffs.expand.cluster_api.topology.inputs import (
    WORKER_KINDS,
    Cluster,
    ReconcileError,
    is_paused,
    named,
)
from diffs.expand.cluster_api.topology.patches import Operation
from diffs.expand.cluster_api.topology.upgrade import deferral, plan_extension
from diffs.model.values import dig, same


@dataclass
class ManagedPlanner:
    admission: Admission
    current: Current
    report: ClusterReport

    def delete(self) -> None:
        try:
            self.current.complete()
        except ReconcileError as error:
            self.report.say(
                "warning",
                "unlisted-objects",
                f"the plan cannot list every object that is deleted with it: {error}",
            )
        for role, stored in self.current.objects.items():
            RoleReporter(self.report, self.current, None, deletion(role, stored)).run()
        for role, section in (
            self.admission.stored.sections.items() if self.admission.stored else ()
        ):
            if role.family != "cluster" and "main" not in self.current.objects.get(role, {}):
                kind = WORKER_KINDS.get(role.family, "ControlPlane")
                machines = machine_count({"kind": kind, "spec": section.spec})
                self.report.add_group(kind, role.name, machines, "removed")

    def reconcile(self, cluster: Cluster) -> None:
        halt = _halt(cluster)
        try:
            blueprint = self.admission.blueprint(cluster, self.admission.class_of(cluster))
            blueprint = replace(blueprint, is_proven=self._is_proven)
            plans = self._plans(blueprint, halted=halt is not None)
        except ReconcileError as error:
            self._failed(cluster, error, halt)
            return
        if halt:
            self._pause(plans, halt)
        else:
            self._remark(blueprint, plans)
        for plan in plans:
            changes = RoleReporter(self.report, self.current, blueprint, plan).run()
            if blueprint.cluster_class.is_extended and self.report.verdict == "unknown":
                for change in (change for part, change in changes.items() if part != "healthCheck"):
                    change.fidelity = "unknown"
                    change.action = "update" if change.action == "unchanged" else change.action

    def _is_proven(self, operation: Operation) -> bool:
        target = operation.spec.get("path")
        return any(old.spec.get("path") == target for old in self.current.presumed())

    def _plans(self, blueprint: Blueprint, halted: bool) -> list[RolePlan]:
        cluster, layout = blueprint.cluster, blueprint.cluster_class
        fleet = self.admission.fleet
        if not halted and (fleet.world.is_edited(cluster.address) or fleet.is_class_edited(layout)):
            self._name_extensions(blueprint)
        verdict = layout.variables.check(cluster)
        if problems := summarise(verdict.problems):
            message = (
                f"it would stop reconciling, as its variables do not fit the class: {problems}"
            )
            raise ReconcileError(
                "invalid-variables", message, cluster.cause(verdict.problems[0].path)
            )
        if rules := summarise(verdict.unevaluated):
            self.report.say("warning", "unevaluated-rule", f"a CEL rule was not evaluated: {rules}")
        self.current.complete()
        version, offline = self.admission.core_version(layout), fleet.world.baseline_kind != "live"
        return Reconciler(fleet.world.compare, blueprint, self.current, version, offline).plans()

    def _name_extensions(self, blueprint: Blueprint) -> None:
        layout = blueprint.cluster_class
        for patch in layout.external_patches:
            name, extensions = text(patch, "name"), ", ".join(extension_names(patch))
            message = (
                f"external patch {name} calls {extensions or 'an extension'}, which cannot be run "
                "here, so the result is unknown. The changes shown come from inline patches only"
            )
            where = layout.cause(("spec", "patches", named(name)))
            self.report.say("error", "unknown-external-patch", message, where)

    def _failed(self, cluster: Cluster, error: ReconcileError, halt: str | None) -> None:
        layout = self.admission.class_of(cluster)
        if halt:
            self.report.conclude("paused", halt)
            self.report.say(
                "warning", error.code, f"{halt}, and would fail if resumed: {error}", error.where
            )
        elif error.code == "patch-failed" and layout and layout.is_extended:
            # The extension may create the field that the inline patch failed to find.
            if self.report.verdict == "unknown":
                self.report.say(
                    "warning", error.code, f"without the extension, {error}", error.where
                )
        else:
            self.report.fail(error)
        for role, parts in self.current.objects.items():
            if role.family != "cluster" and (main := parts.get("main")):
                self.report.add_group(
                    main["kind"], role.name, machine_count(main), "held", "not planned"
                )

    def _pause(self, plans: list[RolePlan], halt: str) -> None:
        waiting = [
            plan for plan in plans if any(w.outcome.changed_keys() for w in plan.writes.values())
        ]
        self.report.conclude("paused", halt)
        if waiting:
            roles = ", ".join(str(plan.role) for plan in waiting)
            self.report.say(
                "warning", "paused", f"{halt}, so changes to {roles} wait until it is resumed"
            )
        for plan in plans:
            plan.hold(halt)

    def _remark(self, blueprint: Blueprint, plans: list[RolePlan]) -> None:
        for plan in plans:
            if plan.failure:
                self.report.fail(plan.failure)
            elif plan.error:
                self.report.say(
                    "error", "reconcile-failed", f"it would stop reconciling: the {plan.error}"
                )
            elif plan.course.held:
                self.report.say("note", "held", f"{plan.role} stays as it is: {plan.course.held}")
            self._remark_on_patches(blueprint, plan)
        if self.current.objects:
            stop_at_failure(plans)
        if any(plan.course.steps for plan in plans):
            self._remark_on_upgrade(blueprint)
        self._remark_on_history(blueprint.cluster)
        for operation in self.current.presumed():
            message = (
                f"patch {operation.patch} writes to {operation.spec.get('path')}, which its "
                "template lacks. The base is running, so the plan assumes a provider default there"
            )
            self.report.say("warning", "presumed-default", message)

    def _remark_on_patches(self, blueprint: Blueprint, plan: RolePlan) -> None:
        for write in plan.writes.values():
            if not (write.derived and (patched := write.derived.patched) and patched.writes):
                continue
            for patch, reason in patched.unstable.items():
                where = blueprint.cluster_class.cause(("spec", "patches", named(patch)))
                self.report.say("error", "unknown-patch-output", f"patch {patch} {reason}", where)
            for patch in sorted(patched.unordered):
                message = (
                    f"patch {patch} lists a map in random order, so any reconcile may replace "
                    "machines. Sort the result with sortAlpha"
                )
                self.report.say("warning", "unordered-patch-output", message)
            if any(
                not same(dig(write.derived.body, *at), v)
                for at, v in write.derived.patched_metadata()
            ):
                message = (
                    f"patches set template metadata for {plan.role}. This plan drops that "
                    "metadata, as Cluster API does before v1.14. Later releases copy it, which "
                    "rotates the cloned templates"
                )
                self.report.say("warning", "patched-metadata", message)

    def _remark_on_upgrade(self, blueprint: Blueprint) -> None:
        if extension := plan_extension(blueprint.cluster_class.spec):
            message = (
                f"{extension} chooses the upgrade's steps, so machines may be replaced repeatedly"
            )
            self.report.say("warning", "upgrade-plan", message)
        for key in annotations_of(blueprint.cluster.body):
            if key.startswith(names.BEFORE_UPGRADE_HOOK):
                message = f"with the Runtime SDK enabled, the upgrade waits until {key} is removed"
                self.report.say("warning", "upgrade-hook", message)

    def _remark_on_history(self, cluster: Cluster) -> None:
        """Warn that the baseline cannot show the edits that waited behind a pause or a deferral."""
        stored, assumed = self.admission.stored, self.current.assumed
        if stored is None or not assumed:
            return
        if self.admission.fleet.world.baseline_kind != "base":
            message = "the snapshot lacks some generated objects, so the plan derives them"
            self.report.say("note", "incomplete-snapshot", message)
        advice = "Use --live, or --current with a full snapshot, to see the effect"
        if is_paused(stored.body):
            message = f"it is resumed, so any edits made during the pause take effect now. {advice}"
            self.report.say("warning", "hidden-rollout", message)
        for role in (role for role in cluster.sections if (role, "main") in assumed):
            if (
                deferral(stored, role)
                and not deferral(cluster, role)
                and stored.version == cluster.version
            ):
                message = f"{role} is no longer held, and is upgraded now if it is behind. {advice}"
                where = cluster.cause(cluster.sections[role].path)
                self.report.say("warning", "hidden-rollout", message, where)


def _halt(cluster: Cluster) -> str | None:
    if dig(cluster.body, "metadata", "deletionTimestamp"):
        return "it is being deleted"
    return "it is paused" if is_paused(cluster.body) else None
