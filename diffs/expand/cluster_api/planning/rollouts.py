"""Decides whether a change to a control plane or a worker group replaces its machines.

Not every spec change does: each controller compares its machines on only a few fields.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from diffs.expand.cluster_api.api.conversion import hub_path_of, to_hub
from diffs.expand.cluster_api.api.fields import Keys, count, keys, text
from diffs.expand.cluster_api.api.machines import (
    bootstrap_of,
    infrastructure_of,
    kubernetes_version,
    machine_count,
)
from diffs.expand.cluster_api.api.names import KCP
from diffs.expand.cluster_api.planning.kubeadm import outdated_machines
from diffs.expand.cluster_api.topology.inputs import MACHINE_REFERENCES, Part, differs
from diffs.model.change import Change, FieldChange
from diffs.model.fleet import Certainty, Reason, runs_machines
from diffs.model.paths import Path, describe, leaves, overlaps, starts_with
from diffs.model.values import ABSENT, Object, dig

_MAX_REASONS = 10
_CONFIG = keys("spec.kubeadmConfigSpec")
_MACHINE = keys("spec.template.spec")
_HOLDERS = (_MACHINE, keys("spec.machineTemplate.spec"), keys("spec.machineTemplate"))
_IN_PLACE = (
    "metadata", "deletion", "readinessGates", "taints", "minReadySeconds",
    "nodeDrainTimeout", "nodeVolumeDetachTimeout", "nodeDeletionTimeout",
)  # fmt: skip
# The Cluster API contract defines these fields for every control plane and pool. They are full
# paths, because a provider's own field may have the same name.
_BY_CONTRACT = (
    *((*holder, name) for holder in _HOLDERS for name in (*_IN_PLACE, "infrastructureRef")),
    *(("spec", name) for name in ("replicas", "version", "providerIDList", "nodeDrainTimeout")),
    keys("spec.template.metadata"),
    (*_MACHINE, "version"),
    (*_MACHINE, "bootstrap", "configRef"),
)
# These say how a control plane replaces or names machines, not what a machine is made of.
_STRATEGIES = tuple(
    keys(f"spec.{name}")
    for name in (
        "rolloutStrategy", "rollout.strategy", "strategy", "updateStrategy",
        "remediationStrategy", "remediation", "machineNamingStrategy", "machineNaming",
    )
)  # fmt: skip


@dataclass
class Replacement:
    machines: int | None
    certainty: Certainty = "certain"
    reasons: list[Reason] = field(default_factory=list)


def judge(
    stored: Object, main: Change | None, parts: Mapping[Part, Change], steps: list[str]
) -> Replacement | None:
    """Decide whether a group rolls, and why. Return None if it keeps its machines.

    `main` is the change to the group, `parts` are the changes to the objects that it refers to, and
    `steps` are the Kubernetes versions that it passes through.
    """
    group = _Group(stored, main, parts)
    result = Replacement(
        machine_count(stored), reasons=[*group.version(steps), *group.references()]
    )
    if stored["kind"] == "MachineDeployment":
        result.reasons += group.fields(
            (*_MACHINE, "failureDomain"), (*_MACHINE, "bootstrap", "dataSecretName")
        )
        result.reasons += group.forced()
    elif stored["kind"] == KCP:
        result.reasons += group.forced()
        group.add_kubeadm_reasons(result)
    elif not (runs_machines(stored) or runs_machines(group.after)):
        # Only an upgrade makes a provider replace the nodes behind a managed control plane.
        result.certainty = "provider-dependent"
        result.reasons += group.fields(("spec", "controlPlaneVersion"))
    else:
        result.certainty = "provider-dependent"
        result.reasons += group.provider_fields()
    if not result.reasons:
        return None
    reasons = list(dict.fromkeys(result.reasons))
    if len(reasons) > _MAX_REASONS:
        reasons[_MAX_REASONS:] = [Reason(f"and {len(reasons) - _MAX_REASONS} more fields")]
    if dig(group.after, "spec", "rollout", "strategy", "type") == "OnDelete":
        reasons.append(
            Reason("the strategy is OnDelete: each machine stays until someone deletes it")
        )
    result.reasons = reasons
    return result


def _reason(change: Change, changed: FieldChange, prefix: str = "") -> Reason:
    verb = {"add": "is added", "remove": "is removed", "move": "moves"}.get(changed.op, "changes")
    where = describe(changed.path)
    short = where.removeprefix("spec.template.spec.").removeprefix("spec.")
    return Reason(f"{prefix}{short} {verb}", change.address, where, changed.because)


class _Group:
    def __init__(self, stored: Object, main: Change | None, parts: Mapping[Part, Change]) -> None:
        self.stored, self.parts = stored, parts
        self.main = main if main and main.action == "update" else None
        self.before = self.after = to_hub(stored)
        self._fields: list[tuple[Path, FieldChange]] = []
        if self.main and self.main.before and self.main.after:
            self.before, self.after = to_hub(self.main.before), to_hub(self.main.after)
            self._fields = [(hub_path_of(self.main.after, f.path), f) for f in self.main.fields]

    def _at(self, *paths: Path) -> list[FieldChange]:
        return [f for at, f in self._fields if any(overlaps(at, path) for path in paths)]

    def _about(self, message: str, *paths: Path) -> Reason:
        changed = self._at(*paths)
        where = describe(changed[0].path if changed else paths[0])
        causes = tuple(dict.fromkeys(cause for found in changed for cause in found.because))
        return Reason(message, self.main.address if self.main else None, where, causes)

    def version(self, steps: list[str]) -> Iterator[Reason]:
        old, new = kubernetes_version(self.before), kubernetes_version(self.after)
        if old != new:
            message = f"Kubernetes {old} to {new}"
            if len(steps) > 1:
                message += (
                    f" by way of {', '.join(steps[:-1])}, replacing machines {len(steps)} times"
                )
            yield self._about(message, ("spec", "version"), (*_MACHINE, "version"))

    def references(self) -> Iterator[Reason]:
        part: Part
        for part, target_of, name in (
            ("infrastructure", infrastructure_of, "infrastructureRef"),
            ("bootstrap", bootstrap_of, "bootstrap"),
        ):
            old, new = target_of(self.before), target_of(self.after)
            if old == new:
                continue
            rotated = self.parts.get(part)
            if rotated and rotated.action == "replace" and (edits := _spec_fields(rotated)):
                yield from (_reason(rotated, edit, f"new {rotated.kind}: ") for edit in edits)
            else:
                target = f"{new.kind} {new.name}" if new else "nothing"
                yield self._about(f"{name} points to {target}", *((*at, name) for at in _HOLDERS))

    def fields(self, *paths: Keys) -> Iterator[Reason]:
        for path in paths:
            if (dig(self.before, *path) or None) != (dig(self.after, *path) or None):
                yield self._about(f"{path[-1]} changes", path)

    def forced(self) -> Iterator[Reason]:
        """Yield a reason for a new `rollout.after`, unless the group is newer than that time."""
        path = keys("spec.rollout.after")
        when = text(self.after, *path)
        is_later = when > text(self.stored, "metadata", "creationTimestamp")
        if is_later and when != text(self.before, *path):
            yield self._about(f"rollout.after replaces older machines from {when}", path)

    def add_kubeadm_reasons(self, result: Replacement) -> None:
        if self.main is None:
            return
        outdated = outdated_machines(self.before, self.after)
        reasons = [
            _reason(self.main, changed)
            for at, changed in self._fields
            if overlaps(at, _CONFIG) and outdated.involves(at[len(_CONFIG) :])
        ] or [self._about("kubeadmConfigSpec changes", _CONFIG)]
        if result.reasons or (outdated.joined and outdated.first):
            result.reasons += reasons if outdated.joined or outdated.first else []
            return
        # The first machine is sure to exist only if the control plane's spec has never changed.
        untouched = count(self.stored, "metadata", "generation")
        has_first = untouched == 1 or (untouched is None and outdated.first)
        if outdated.first:
            result.machines = 1
            caveat = "only the machine that ran kubeadm init, if it is still there"
        elif outdated.joined and not (has_first and result.machines == 1):
            if has_first and result.machines:
                result.machines -= 1
            caveat = "the machine that ran kubeadm init stays, if it is still there"
        else:
            return
        if result.machines == 1 and not has_first:
            result.certainty = "provider-dependent"
        result.reasons += [*reasons, Reason(caveat)]

    def provider_fields(self) -> Iterator[Reason]:
        """Yield the other changed fields, for which only the provider knows if machines roll."""
        for at, changed in self._fields:
            is_open = at[0] == "spec" and not _is_known(at, changed)
            if self.main and is_open and differs(self.before, self.after, at[:2]):
                yield _reason(self.main, changed)
        for part, change in self.parts.items():
            is_object = part in MACHINE_REFERENCES and not change.kind.endswith("Template")
            if is_object and change.action == "update":
                yield from (
                    _reason(change, edit, f"{change.kind}: ") for edit in _spec_fields(change)
                )


def _is_known(at: Path, changed: FieldChange) -> bool:
    """Tell whether a change is only to fields whose effect does not depend on the provider."""
    values = (value for value in (changed.before, changed.after) if value is not ABSENT)
    return all(
        any(starts_with(path, known) for known in (*_BY_CONTRACT, *_STRATEGIES))
        for value in values
        for path, _ in leaves(value, at)
    )


def _spec_fields(change: Change) -> list[FieldChange]:
    return [changed for changed in change.fields if changed.path[:1] in (("spec",), ("kind",))]
