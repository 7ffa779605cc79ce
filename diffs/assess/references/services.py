"""Report a Service that the edit cuts off from its pods, by label or by port."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Final

from diffs.assess.edited_line import edited_line
from diffs.assess.pods import containers, pod_spec
from diffs.assess.references.graph import values_at
from diffs.assess.references.selection import Selection, Workload, pod_labels, replicas
from diffs.assess.references.worlds import Worlds, is_unknown, title, titles
from diffs.model.consequence import Consequence
from diffs.model.resource import Address
from diffs.model.review import Level
from diffs.model.values import Json, Object, as_map, dig

_SERVICE: Final = ("", "Service")


def cut_off_services(worlds: Worlds, selection: Selection) -> Iterator[Consequence]:
    services = {a: new for a, _, new in worlds.edited("Service") if new and a[:2] == _SERVICE}
    reshaped = (a for a, old, new in selection.edited if old and _face(old) != _face(new or {}))
    for namespace in dict.fromkeys(address.namespace for address in reshaped):
        services |= worlds.after.of_kind(_SERVICE, namespace)
    for address, new in services.items():
        old = worlds.before.get(address) or {}
        if _selector(new) and not is_unknown(_selector(new)):
            yield from _Service(worlds, selection, address, old, new).check()
        elif _selector(old) and not _selector(new):
            yield from _Service(worlds, selection, address, old, new).without_selector()


def _face(workload: Object) -> tuple[Object, set[str]]:
    """Give what a Service sees of a workload."""
    return pod_labels(workload), _declared(workload)


def _declared(workload: Object) -> set[str]:
    ports = values_at(containers(workload), "*.ports.*")
    return {str(dig(port, key)) for port in ports for key in ("name", "containerPort")} - {"None"}


def _selector(service: Object) -> Object:
    is_alias = dig(service, "spec", "type") == "ExternalName"
    return {} if is_alias else as_map(dig(service, "spec", "selector"))


def _target_ports(service: Object) -> list[tuple[Json, Json, str]]:
    ports = map(as_map, values_at(service, "spec.ports.*"))
    return [
        (p.get("port"), p.get("name"), str(p.get("targetPort") or p.get("port"))) for p in ports
    ]


@dataclass
class _Service:
    """One Service, before and after the edit."""

    worlds: Worlds
    selection: Selection
    address: Address
    old: Object
    new: Object

    def check(self) -> Iterator[Consequence]:
        namespace, before = self.address.namespace, self.selection.before
        was, becomes = ({"matchLabels": _selector(side)} for side in (self.old, self.new))
        had = before.selected(namespace, was) if _selector(self.old) else []
        has = self.selection.after.selected(namespace, becomes)
        if had and not has:
            yield from self._selects_nothing(had, was != becomes)
        elif had and was != becomes and any(replicas(workload.body) for workload in had):
            yield from self._switches(has, before.selected(namespace, becomes))
        if has:
            yield from self._ports(had, has)

    def without_selector(self) -> Iterator[Consequence]:
        address, worlds = self.address, self.worlds
        if dig(self.new, "spec", "type") == "ExternalName" or any(
            new and a.namespace == address.namespace
            for a, _, new in worlds.edited("Endpoints", "EndpointSlice")
        ):
            return
        was = {"matchLabels": _selector(self.old)}
        if had := self.selection.before.selected(address.namespace, was):
            message = (
                f"Removes the selector of {title(address)}, so its endpoints no longer follow the "
                f"pods of {titles(w.address for w in had)}: its traffic stops once they are "
                "replaced. Keep the selector, or add an EndpointSlice."
            )
            rule, hints = "service-without-pods", ["spec.selector"]
            yield self._found("high", rule, message, address, had, "not selected", hints)

    def _selects_nothing(self, had: list[Workload], is_rewritten: bool) -> Iterator[Consequence]:
        worlds, service, who = self.worlds, title(self.address), titles(w.address for w in had)
        edited = next((w.address for w in had if w.address in worlds.edits), None)
        if edited and is_unknown(pod_labels(worlds.after.get(edited) or {})):
            return
        level: Level = "high" if any(replicas(workload.body) for workload in had) else "medium"
        if is_rewritten or edited is None:
            edited = self.address
            message = (
                f"Changes the selector of {service} so that it matches no pod in the input or the "
                f"baseline: its traffic stops. It matched {who}. Check the labels."
            )
        elif worlds.after.get(edited):
            message = (
                f"Changes the pod labels of {who} so that {service} selects no pod: its traffic "
                "stops. Keep the labels, or update the selector."
            )
        else:
            doubt = worlds.possible_source(edited)
            level = "medium" if doubt else level
            message = (
                f"Deletes {who}, which leaves {service} without pods: its traffic stops"
                f"{f', unless {doubt} provides pods' if doubt else ''}. Point the Service at "
                "other pods, or delete it too."
            )
        lack = "not selected" if worlds.after.get(edited) else "deleted"
        hints = "spec.selector" if edited == self.address else None, "template.metadata.labels"
        yield self._found(level, "service-without-pods", message, edited, had, lack, hints)

    def _switches(self, has: list[Workload], running: list[Workload]) -> Iterator[Consequence]:
        service, who = title(self.address), titles(workload.address for workload in has)
        pods, hints = self.selection.after, ("spec.selector",)
        if not any(replicas(w.body) or pods.autoscaler(w.address) for w in has):
            message = (
                f"Switches {service} to {who}, which has no replicas: its traffic stops. "
                "Scale the workload up first."
            )
            rule = "service-without-pods"
            yield self._found("high", rule, message, self.address, has, "no replicas", hints)
        elif not any(replicas(workload.body) for workload in running):
            yield self._ahead("labels", has, "spec.selector")

    def _ahead(self, what: str, has: list[Workload], hint: str) -> Consequence:
        who = titles(workload.address for workload in has)
        is_rejected = all(workload.address in self.worlds.rejected for workload in has)
        until = "while that workload is rejected" if is_rejected else "until one is ready"
        message = (
            f"Switches {title(self.address)} to {what} that only the new pods of {who} will have: "
            f"it has no endpoints {until}. Change the Service after the rollout."
        )
        lack = "no pod until the rollout"
        return self._found(
            "medium", "service-ahead-of-pods", message, self.address, has, lack, [hint]
        )

    def _ports(self, had: list[Workload], has: list[Workload]) -> Iterator[Consequence]:
        old_pods, new_pods = ([pod_spec(w.body) for w in side] for side in (had, has))
        if old_pods == new_pods and dig(self.old, "spec", "ports") == dig(
            self.new, "spec", "ports"
        ):
            return
        was, declared = (set().union(*(_declared(w.body) for w in side)) for side in (had, has))
        for number, name, target in _target_ports(self.new):
            if is_unknown([target, declared]):
                continue
            earlier = [
                old_target
                for old_number, old_name, old_target in _target_ports(self.old)
                if old_number == number or (name and old_name == name) or old_target == target
            ]
            worked = any(old_target in was for old_target in earlier)
            if target in declared:
                is_same_selector = _selector(self.old) == _selector(self.new)
                if worked and is_same_selector and not (target.isdecimal() or target in was):
                    yield self._ahead("a port name", has, "targetPort")
            # A container may listen on a number that it does not declare, but a name must resolve.
            elif target.isdecimal():
                if worked and declared:
                    yield self._lost_port("medium", target, target in earlier, had, has)
            elif worked or not earlier:  # A sidecar that is injected later may declare a new name.
                yield self._lost_port(
                    "high" if worked else "medium", target, target in earlier, had, has
                )

    def _lost_port(
        self, level: Level, port: str, is_kept: bool, had: list[Workload], has: list[Workload]
    ) -> Consequence:
        service, who = title(self.address), titles(workload.address for workload in has)
        edits = self.worlds.edits
        workload = next((w.address for w in (*has, *had) if w.address in edits), None)
        harm = "that port gets no endpoints"
        if port.isdecimal():
            harm = "unless the pods listen there, connections fail"
        if is_kept and workload:
            opening = f"Removes the port {port} from the pods of {who}, which {service} sends to"
        else:
            opening = f"Points {service} at the port {port}, which {who} does not declare"
        message = f"{opening}: {harm}. Make targetPort and the container's ports agree."
        edited = workload if is_kept and workload else self.address
        hints = port, "ports", "spec.selector"
        return self._found(
            level, "service-port-missing", message, edited, has, f"no port {port}", hints
        )

    def _found(
        self,
        level: Level,
        rule: str,
        message: str,
        edited: Address,
        workloads: list[Workload],
        lack: str,
        hints: Sequence[str | None],
    ) -> Consequence:
        worlds, others = self.worlds, sorted((w.address for w in workloads), key=str)
        change = worlds.edits.get(edited)
        return Consequence(
            level,
            rule,
            message,
            worlds.addresses(edited, self.address, *others),
            edited_line(change, *hints) if change else (),
            worlds.addresses(self.address),
            worlds.spell(others[0]),
            lack,
        )
