"""Works out the state that the topology controller converges to, for every role of one Cluster."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from math import inf
from typing import Literal, NamedTuple

from diffs.expand.cluster_api.api.fields import name_of
from diffs.expand.cluster_api.api.machines import kubernetes_version
from diffs.expand.cluster_api.api.ownership import is_applied
from diffs.expand.cluster_api.planning import writing
from diffs.expand.cluster_api.planning.current import Current
from diffs.expand.cluster_api.topology.blueprint import Blueprint
from diffs.expand.cluster_api.topology.desired import Derived, derive, with_patched_metadata
from diffs.expand.cluster_api.topology.inputs import Part, ReconcileError, Role
from diffs.expand.cluster_api.topology.naming import default_name
from diffs.expand.cluster_api.topology.upgrade import Course, plan_upgrade, stall
from diffs.merge.helper import PatchHelperFactory
from diffs.model.outcome import Outcome
from diffs.model.resource import group_of, without_server_fields
from diffs.model.values import RANDOM_SUFFIX, Object, dig, same

_FAMILY_ORDER = ("cluster", "controlPlane", "machineDeployment", "machinePool")
_STEP_ORDER = ("create", "update", "delete")


class ObjectWrite(NamedTuple):
    outcome: Outcome
    # None for an object that is deleted or left alone.
    derived: Derived | None = None


@dataclass
class RolePlan:
    role: Role
    step: Literal["create", "update", "delete"]
    course: Course
    stored: Mapping[Part, Object]
    writes: dict[Part, ObjectWrite] = field(default_factory=dict)
    # Why the role's objects cannot be derived at a later step of an upgrade.
    failure: ReconcileError | None = None

    @property
    def phase(self) -> tuple[int, int]:
        """Order the roles for failures: retries reach a failed role's phase, but no later phase."""
        return _FAMILY_ORDER.index(self.role.family), _STEP_ORDER.index(self.step)

    @property
    def error(self) -> str | None:
        refused = (write.outcome for write in self.writes.values() if write.outcome.error)
        return next(
            (f"{dig(o.after, 'kind')} of {self.role} is refused: {o.error}" for o in refused), None
        )

    def hold(self, why: str, except_for: tuple[Part, ...] = ()) -> None:
        """Undo the planned writes, so that the role stays as it is stored."""
        self.course = Course(kubernetes_version(self.stored.get("main")), held=why)
        kept = {part: write for part, write in self.writes.items() if part in except_for}
        self.writes = {part: _untouched(body) for part, body in self.stored.items()} | kept


def deletion(role: Role, stored: Mapping[Part, Object]) -> RolePlan:
    writes = {part: _deleted(body) for part, body in stored.items()}
    return RolePlan(role, "delete", Course(""), stored, writes)


def stop_at_failure(plans: list[RolePlan]) -> None:
    """Undo the writes that the controller never reaches because an earlier write is rejected."""
    failed = min((plan.phase for plan in plans if plan.error), default=None)
    if failed is None:
        return
    # A worker that cannot finish its upgrade keeps its concurrency slot. If every worker of a stage
    # fails, no later stage starts.
    turns = [plan for plan in plans if plan.phase == failed and plan.course.steps]
    passed = {plan.course.stage for plan in turns if not plan.error}
    last = min({plan.course.stage for plan in turns} - passed, default=inf)
    for plan in plans:
        if plan.phase > failed or (plan.phase == failed and plan.course.stage > last):
            plan.hold("the controller fails on an earlier object")
        elif plan.error:
            refused = tuple(part for part, write in plan.writes.items() if write.outcome.error)
            first: tuple[Part, ...] = ("healthCheck",) if plan.step == "update" else ()
            plan.hold("its change is refused", except_for=refused + first)


def _untouched(stored: Object) -> ObjectWrite:
    body = without_server_fields(stored)
    return ObjectWrite(Outcome(body, body, "emulated"))


def _deleted(stored: Object) -> ObjectWrite:
    return ObjectWrite(Outcome(without_server_fields(stored), None, "emulated"))


@dataclass
class Reconciler:
    compare: PatchHelperFactory
    blueprint: Blueprint
    current: Current
    core_version: str
    # A live server is asked even about unchanged objects, since its webhooks may change them.
    is_offline: bool

    def plans(self) -> list[RolePlan]:
        versions = self.current.kubernetes_versions()
        courses = plan_upgrade(self.blueprint, versions)
        failures = self._rehearse(courses, versions)
        plans = [
            replace(self._plan(role, course), failure=failures.get(role))
            for role, course in courses.items()
        ]
        removed = (role for role in self.current.objects if role not in courses)
        return plans + [deletion(role, self.current.objects[role]) for role in removed]

    def _rehearse(
        self, courses: Mapping[Role, Course], versions: Mapping[Role, str]
    ) -> dict[Role, ReconcileError]:
        """Run the patches at each version of an upgrade, which stops at the first failure."""
        steps = [
            (stage, role, version)
            for role, course in courses.items()
            for stage, version in zip(course.stages, course.steps, strict=True)
        ]
        # Every reconcile also derives the groups that wait for their turn, at their present
        # version.
        steps += [(1, role, versions[role]) for role in courses if courses[role].stage > 1]
        for stage, role, version in sorted(steps, key=lambda step: step[0]):
            try:
                self.desired(role, version, self.current.names.get(role, {}))
            except ReconcileError as error:
                if stage == 1 or self.blueprint.cluster_class.is_extended:
                    raise
                stall(courses, versions, stage)
                message = f"it would stop reconciling when {role} is due for {version}: {error}"
                return {role: ReconcileError(error.code, message, error.where)}
        return {}

    def desired(self, role: Role, version: str, names: Mapping[Part, str]) -> dict[Part, Derived]:
        derived = derive(self.blueprint, role, version, names, core_version=self.core_version)
        layouts = (found.cluster_class for found in (self.blueprint, self.current.old) if found)
        if not any(layout.patches_metadata for layout in layouts):
            return derived
        for part, stored in self.current.objects.get(role, {}).items():
            if part in derived and (role, part) not in self.current.assumed:
                earlier = self.current.previous(role).get(part)
                derived[part] = with_patched_metadata(derived[part], earlier, stored)
        return derived

    def _plan(self, role: Role, course: Course) -> RolePlan:
        stored = self.current.objects.get(role, {})
        plan = RolePlan(role, "update" if "main" in stored else "create", course, stored)
        names = dict(self.current.names.get(role, {}))
        derived = self.desired(role, course.version, names)
        if dig(stored.get("main"), "metadata", "deletionTimestamp"):
            course.held = "it is being deleted"
        if not course.held:
            derived = self._rotate(plan, derived, names)
        for part in derived.keys() - plan.writes.keys():
            if not course.held or (part == "healthCheck" and stored):
                plan.writes[part] = ObjectWrite(
                    self._write(role, part, derived[part].body), derived[part]
                )
        if "healthCheck" in stored and "healthCheck" not in derived:
            plan.writes["healthCheck"] = _deleted(stored["healthCheck"])
        if course.held:
            plan.hold(course.held, except_for=("healthCheck",))
        return plan

    def _rotate(
        self, plan: RolePlan, derived: dict[Part, Derived], names: dict[Part, str]
    ) -> dict[Part, Derived]:
        """Plan the cloned templates. Repeat while a rotation changes a name in another clone."""
        clones = [part for part in derived if derived[part].is_clone and part in plan.stored]
        fresh = default_name(self.blueprint.cluster.name, plan.role, RANDOM_SUFFIX)
        compared: dict[Part, tuple[Object, Outcome]] = {}
        while True:
            for part in clones:
                body = _renamed(derived[part].body, name_of(plan.stored[part]))
                if part not in compared or not same(compared[part][0], body):
                    compared[part] = body, self._write(plan.role, part, body)
            rotating = [p for p in clones if names[p] != fresh and _rotates(compared[p][1])]
            if not rotating:
                break
            names |= dict.fromkeys(rotating, fresh)
            derived = self.desired(plan.role, plan.course.version, names)
        for part, (_, outcome) in compared.items():
            after = outcome.after and _renamed(outcome.after, names[part])
            plan.writes[part] = ObjectWrite(replace(outcome, after=after), derived[part])
        return derived

    def _write(self, role: Role, part: Part, desired: Object) -> Outcome:
        stored = self.current.objects.get(role, {}).get(part)
        if stored is None:
            return writing.create(self.compare, desired)
        may_change_kind = (role.family, part) == ("machineDeployment", "bootstrap")
        if _kind(stored) != _kind(desired) and not may_change_kind:
            error = f"its kind cannot be changed from {_kind(stored)}"
            return Outcome(without_server_fields(stored), desired, "emulated", error=error)
        if self.is_offline and is_applied(stored, desired):
            return _untouched(stored).outcome
        earlier = self.current.previous(role).get(part)
        if self.blueprint.cluster_class.is_extended:
            # The stored object includes the extension's patches, which we cannot run. Compare our
            # own old and new results instead.
            return (
                writing.difference(earlier.body, desired) if earlier else _untouched(stored).outcome
            )
        if (role, part) in self.current.assumed:
            return writing.update_assumed(self.compare, stored, desired)
        return writing.update(self.compare, stored, desired, earlier.body if earlier else None)


def _kind(body: Object) -> str:
    return f"{body['kind']}.{group_of(body['apiVersion'])}"


def _rotates(outcome: Outcome) -> bool:
    return not outcome.changed_keys().isdisjoint({"spec", "kind"})


def _renamed(body: Object, name: str) -> Object:
    return body if name_of(body) == name else body | {"metadata": body["metadata"] | {"name": name}}
