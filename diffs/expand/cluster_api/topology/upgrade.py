"""Works out the order of a Kubernetes version upgrade, and where the upgrade stops."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from diffs.expand.cluster_api.api import names
from diffs.expand.cluster_api.api.fields import annotations_of, text
from diffs.expand.cluster_api.api.semver import Version, parse_version
from diffs.expand.cluster_api.topology.blueprint import Blueprint
from diffs.expand.cluster_api.topology.inputs import (
    CONTROL_PLANE_ROLE,
    TOPOLOGY,
    WORKER_FAMILIES,
    Cluster,
    ReconcileError,
    Role,
)
from diffs.model.values import as_list

# Workers may lag the control plane by this many minor versions.
_MAX_SKEW = 3


@dataclass(slots=True)
class Course:
    """One group's path through an upgrade. A `held` group changes only its health check."""

    version: str
    steps: list[str] = field(default_factory=list)
    # The rollout stage in which the group reaches each version in `steps`.
    stages: list[int] = field(default_factory=list)
    held: str | None = None

    @property
    def stage(self) -> int:
        return self.stages[0] if self.stages else 1


def plan_upgrade(blueprint: Blueprint, current: Mapping[Role, str]) -> dict[Role, Course]:
    """Plan every group's upgrade. `current` holds the Kubernetes version of each existing group."""
    cluster, target = blueprint.cluster, blueprint.cluster.version
    courses = {role: Course(current.get(role) or target) for role in cluster.sections}
    if all(course.version == target for course in courses.values()):
        return courses
    _Upgrade(blueprint, courses).run()
    stalled = courses[CONTROL_PLANE_ROLE].version != target
    for role, course in courses.items():
        if course.version != target and not course.steps:
            waits = "the control plane cannot continue until the deferred workers are upgraded"
            course.held = deferral(cluster, role) or waits
        elif stalled and role.name is not None and role not in current:
            course.held = "it is created once the control plane has finished its upgrade"
    return courses


def stall(courses: Mapping[Role, Course], current: Mapping[Role, str], stage: int) -> None:
    """Undo every upgrade step from `stage` on, because the controller fails at that stage."""
    creation = max(courses[CONTROL_PLANE_ROLE].stages, default=0) + 1
    for role, course in courses.items():
        taken = sum(earlier < stage for earlier in course.stages)
        is_new = role.name is not None and role not in current
        if (course.steps and not taken) or (is_new and stage <= creation):
            course.held = "the upgrade fails at an earlier stage"
        if course.steps:
            del course.steps[taken:], course.stages[taken:]
            course.version = course.steps[-1] if taken else current[role]


def deferral(cluster: Cluster, role: Role) -> str | None:
    """Say why an annotation holds a worker group back from an upgrade, or return None."""
    if role.name is None:
        return None
    if names.DEFER_UPGRADE in annotations_of(cluster.sections[role].spec):
        return f"its upgrade is deferred by {names.DEFER_UPGRADE}"
    for other, section in cluster.sections.items():
        if other.family == role.family and names.HOLD_UPGRADE in annotations_of(section.spec):
            return f"its upgrade is held by {names.HOLD_UPGRADE} on {other.name}"
        if other == role:
            break
    return None


def concurrency_of(cluster: Cluster) -> int | None:
    """Read the upgrade-concurrency annotation. Return None if it is not a positive number."""
    setting = annotations_of(cluster.body).get(names.UPGRADE_CONCURRENCY, "1")
    valid = isinstance(setting, str) and setting.isdecimal() and len(setting) < 10
    return (int(setting) or None) if valid else None


def listed_versions(class_spec: Mapping[str, object]) -> list[str]:
    return [str(version) for version in as_list(class_spec.get("kubernetesVersions"))]


def plan_extension(class_spec: Mapping[str, object]) -> str:
    return text(class_spec, "upgrade", "external", "generateUpgradePlanExtension")


class _Upgrade:
    def __init__(self, blueprint: Blueprint, courses: dict[Role, Course]) -> None:
        self.cluster = blueprint.cluster
        self.class_spec = blueprint.cluster_class.spec
        self.courses = courses
        self.stage = 0

    def run(self) -> None:
        control_plane = self.courses[CONTROL_PLANE_ROLE]
        stops = [control_plane.version, *self._control_plane_steps(control_plane.version)]
        worker_stops = self._worker_stops(stops)
        for stop in stops:
            if stop != control_plane.version:
                self.stage += 1
                self._move(control_plane, stop, self.stage)
            if stop in worker_stops and not self._move_workers(stop):
                return

    def _parsed(self, version: str) -> Version:
        if parsed := parse_version(version):
            return parsed
        raise self._error(f"{version!r} is not a version")

    def _error(self, message: str) -> ReconcileError:
        return ReconcileError("upgrade-failed", message, self.cluster.cause((*TOPOLOGY, "version")))

    def _control_plane_steps(self, start: str) -> list[str]:
        target = self.cluster.version
        if start == target:
            return []
        first, last = self._parsed(start), self._parsed(target)
        if last < first:
            raise self._error(f"the control plane cannot be downgraded from {start} to {target}")
        if plan_extension(self.class_spec):
            return [target]
        listed = {
            self._parsed(version).minor: version for version in listed_versions(self.class_spec)
        }
        between = range(first.minor + 1, last.minor)
        if any(minor not in listed for minor in between):
            raise self._error(f"there is no upgrade plan from {start} to {target}")
        return [*(listed[minor] for minor in between), target]

    def _worker_stops(self, stops: list[str]) -> set[str]:
        workers = [course.version for role, course in self.courses.items() if role.name is not None]
        oldest = min((self._parsed(version).minor for version in workers), default=0)
        lags = {stop: self._parsed(stop).minor - oldest for stop in stops if workers}
        last_minor = self._parsed(stops[-1]).minor - oldest
        due = {stop for stop, lag in lags.items() if 0 < lag < last_minor and lag % _MAX_SKEW == 0}
        return due | {stops[-1]}

    def _move_workers(self, version: str) -> bool:
        """Upgrade deployments and pools in parallel. Return False if a group is deferred."""
        at_once = concurrency_of(self.cluster) or 1
        start, complete = self.stage, True
        for family in WORKER_FAMILIES:
            behind = [
                role
                for role, course in self.courses.items()
                if role.family == family and course.version not in (version, self.cluster.version)
            ]
            moving = [role for role in behind if not deferral(self.cluster, role)]
            complete = complete and len(moving) == len(behind)
            for position, role in enumerate(moving):
                stage = start + 1 + position // at_once
                self._move(self.courses[role], version, stage)
                self.stage = max(self.stage, stage)
        return complete

    def _move(self, course: Course, version: str, stage: int) -> None:
        course.stages.append(stage)
        course.steps.append(version)
        course.version = version
