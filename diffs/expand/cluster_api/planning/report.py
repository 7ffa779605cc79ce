"""Collects the findings about one Cluster, and summarises them as the plan's Owner entry."""

from dataclasses import dataclass, field

from diffs.expand.cluster_api.planning.rollouts import Replacement
from diffs.expand.cluster_api.topology.inputs import ReconcileError
from diffs.model.change import Change
from diffs.model.diagnostic import Diagnostic, Severity
from diffs.model.findings import Findings
from diffs.model.fleet import Fate, MachineGroup, Owner, Rollout, Verdict
from diffs.model.provenance import Cause
from diffs.model.resource import Address

# If several verdicts apply to one Cluster, the earliest in this list wins.
_PRECEDENCE: tuple[Verdict, ...] = ("error", "unknown", "deleted", "created", "paused", "changed")


@dataclass
class ClusterReport:
    address: Address
    where: Cause
    findings: Findings = field(default_factory=Findings)
    groups: list[MachineGroup] = field(default_factory=list)
    predicted: list[str] = field(default_factory=list)
    # The class templates behind the objects that change.
    reached: set[Address] = field(default_factory=set)
    # The hand-written groups that are created, grow or roll, and so read their templates again.
    making_machines: set[Address] = field(default_factory=set)
    verdicts: dict[Verdict, str | None] = field(default_factory=dict)

    @property
    def verdict(self) -> Verdict:
        return next((found for found in _PRECEDENCE if found in self.verdicts), "unaffected")

    def conclude(self, verdict: Verdict, note: str | None = None) -> None:
        self.verdicts.setdefault(verdict, note)

    def say(self, severity: Severity, code: str, message: str, where: Cause | None = None) -> None:
        place = where if where and where.file else self.where
        text = f"Cluster {self.address.name}: {message}."
        diagnostic = Diagnostic(severity, code, text, str(self.address), place.file, place.line)
        if diagnostic not in self.findings.diagnostics:
            self.findings.diagnostics.append(diagnostic)
        if severity == "error":
            self.conclude("unknown" if diagnostic.is_unknown else "error", message)

    def fail(self, error: ReconcileError) -> None:
        self.say("error", error.code, str(error), error.where)

    def add_manifest_findings(self, findings: Findings) -> None:
        """Add the findings about the Cluster's own manifest."""
        self.findings.extend(findings)
        if any(found.is_unknown for found in findings.diagnostics):
            self.conclude("unknown", "the effect of its manifest cannot be fully predicted")

    def add_group(
        self, kind: str, name: str | None, machines: int | None, fate: Fate, note: str | None = None
    ) -> None:
        self.groups.append(MachineGroup(kind, name, machines, fate, note))

    def add_paused(self, kind: str, name: str | None, machines: int | None) -> None:
        """Record a paused group: the edit is stored, but its controller starts no rollout."""
        self.add_group(kind, name, machines, "held", "it is paused")
        message = f"the machines of {titled(kind, name)} are replaced once it is resumed"
        self.say("warning", "paused", message)

    def add_kept(
        self, kind: str, name: str | None, machines: int | None, change: Change | None
    ) -> None:
        edits = (f for f in (change.fields if change else ()) if f.op == "change")
        scaled = next((f for f in edits if f.path == ("spec", "replicas")), None)
        note = f"scales from {scaled.before} to {scaled.after}" if scaled else None
        self.add_group(kind, name, machines, "kept", note)

    def add_rollout(
        self, kind: str, name: str | None, replacement: Replacement, stage: int, address: str
    ) -> None:
        cluster, certainty = self.address, replacement.certainty
        machines, reasons = replacement.machines, tuple(replacement.reasons)
        self.findings.rollouts.append(
            Rollout(
                cluster.name,
                cluster.namespace,
                kind,
                name,
                machines,
                stage,
                certainty,
                reasons,
                address,
            )
        )
        self.add_group(kind, name, machines, "replaced" if certainty == "certain" else certainty)
        self.conclude("changed")

    def finish(self, definition: Address | None) -> Findings:
        self.findings.rollouts.sort(key=lambda rollout: rollout.stage)
        self.findings.owners.append(
            Owner(
                "cluster-api",
                str(self.address),
                "Cluster",
                self.address.namespace,
                self.address.name,
                str(definition) if definition else None,
                self.verdict,
                self.verdicts.get(self.verdict),
                tuple(self.groups),
                tuple(self.predicted),
            )
        )
        return self.findings


def titled(kind: str, name: str | None) -> str:
    return f"{kind} {name}" if name else f"the {kind}"
