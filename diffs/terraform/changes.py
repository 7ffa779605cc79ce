"""Turn the entries of a Terraform plan into Changes."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Final, cast

from diffs.compare.fields import field_changes
from diffs.model.change import Action, Change, Details
from diffs.model.diagnostic import Diagnostic
from diffs.model.errors import InputError
from diffs.model.findings import Findings
from diffs.model.merge_patch import make_merge_patch
from diffs.model.paths import Path, describe, get_at, leaves
from diffs.model.provenance import Origin
from diffs.model.values import SENSITIVE, UNKNOWN, Json, Object, as_list, as_map, dig
from diffs.terraform.masks import marked_paths, with_unknowns
from diffs.terraform.plan_file import PlanFile
from diffs.terraform.secrets import SensitiveValues, rewritten_documents

_ACTIONS: Final[dict[tuple[str, ...], Action]] = {
    ("no-op",): "unchanged",
    ("open",): "unchanged",
    ("create",): "create",
    ("read",): "read",
    ("update",): "update",
    ("delete",): "delete",
    ("forget",): "forget",
    ("delete", "create"): "replace",
    ("create", "delete"): "replace",
    ("forget", "create"): "replace",
    ("create", "forget"): "replace",
}
_INVOKE: Final = "invoke"
_SIDES: Final = ("before", "after", "after_unknown", "before_sensitive", "after_sensitive")


def terraform_units(plans: Sequence[PlanFile]) -> list[Callable[[], Findings]]:
    """With several plans an address can repeat, so each then starts with its file's name."""
    return [partial(_read, plan, f"{plan.file}: " if len(plans) > 1 else "") for plan in plans]


def _read(plan: PlanFile, prefix: str) -> Findings:
    return _PlanReader(plan, prefix).read()


class _PlanReader:
    def __init__(self, plan: PlanFile, prefix: str) -> None:
        self._file, self._content, self._prefix = plan.file, plan.content, prefix
        self._sensitive = SensitiveValues(plan.content)
        self._findings = Findings(secrets=self._sensitive.texts)

    def read(self) -> Findings:
        findings = self._findings
        findings.changes += map(self._resource, self._entries("resource_changes"))
        findings.changes += self._deferred()
        outputs = self._section("output_changes", dict)
        findings.changes += (self._output(name, outputs[name]) for name in outputs)
        findings.changes += self._invocations()
        findings.drift += map(self._resource, self._entries("resource_drift"))
        findings.diagnostics += self._failures()
        return findings

    def _section(self, key: str, shape: type) -> Json:
        section = self._content.get(key)
        if not isinstance(section, shape | None):
            raise InputError(f"{key} is not as Terraform writes it", self._file)
        return section or shape()

    def _entries(self, key: str) -> Iterator[Object]:
        for index, entry in enumerate(self._section(key, list)):
            if not isinstance(dig(entry, "address"), str):
                raise InputError(f"{key}[{index}] has no address", self._file)
            yield entry

    def _resource(self, entry: Object) -> Change:
        address = entry["address"]
        if entry.get("deposed"):
            address += f" (deposed {entry['deposed']})"
        planned = as_map(entry.get("change"))
        change = self._change(address, str(entry.get("type")), str(entry.get("name")), planned)
        paths = (_shown_steps(path, change) for path in as_list(planned.get("replace_paths")))
        details = {
            "previous_address": entry.get("previous_address"),
            "deposed": entry.get("deposed"),
            "action_reason": entry.get("action_reason"),
            "module": entry.get("module_address"),
            "replace_paths": list(dict.fromkeys(map(describe, paths))),
            "replace_order": planned["actions"] if change.action == "replace" else None,
        }
        change.details = cast(Details, {key: value for key, value in details.items() if value})
        if planned.get("importing") is not None:
            change.details["importing"] = {"id": self._import_id(planned["importing"])}
        return change

    def _deferred(self) -> Iterator[Change]:
        """List what Terraform put off to a later plan, with the action that it expects so far."""
        for index, deferred in enumerate(self._section("deferred_changes", list)):
            entry = dig(deferred, "resource_change")
            if not isinstance(dig(entry, "address"), str):
                raise InputError(f"deferred_changes[{index}] has no address", self._file)
            planned = as_map(entry.get("change"))
            if planned.get("actions") == ["no-op"]:  # Even that is provisional.
                entry = entry | {"change": planned | {"actions": ["update"]}}
            change = self._resource(entry | {"address": f"{entry['address']} (deferred)"})
            change.fidelity = "unknown"
            change.error = (
                f"Terraform deferred this change ({deferred.get('reason', 'unknown')}). Applying "
                "this plan does not make it. Plan again afterwards to see what it will be."
            )
            self._findings.diagnostics.append(
                Diagnostic("error", "unknown-deferred", change.error, change.address, self._file)
            )
            yield change

    def _import_id(self, importing: Json) -> Json:
        given = dig(importing, "id")
        return SENSITIVE if isinstance(given, str) and given in self._sensitive.texts else given

    def _output(self, name: str, planned: Json) -> Change:
        """An output is shown as an object with one field, `value`."""
        planned = as_map(planned)
        wrapped = {key: {"value": planned.get(key)} for key in _SIDES}
        return self._change(f"output.{name}", "output", name, planned | wrapped)

    def _invocations(self) -> Iterator[Change]:
        """A provider's action, such as stopping an instance, does what no plan describes."""
        uses: Counter[str] = Counter()
        for entry in self._entries("action_invocations"):
            address = entry["address"]
            uses[address] += 1
            address += f" (run {uses[address]})" if uses[address] > 1 else ""
            planned = {
                "actions": [_INVOKE],
                "after": entry.get("config_values"),
                "after_unknown": entry.get("config_unknown"),
                "after_sensitive": entry.get("config_sensitive"),
            }
            yield self._change(address, str(entry.get("type")), str(entry.get("name")), planned)

    def _change(self, address: str, kind: str, name: str, planned: Object) -> Change:
        actions = planned.get("actions")
        if not isinstance(actions, list) or not actions:
            raise InputError(f"{address} has no actions", self._file)
        action = _ACTIONS.get(tuple(map(str, actions)))
        origin = Origin("terraform", self._file)
        change = Change(
            self._prefix + address, None, kind, None, name, "unchanged", origin, "server"
        )
        if action == "unchanged":
            return change
        if action is None:
            change.fidelity = "unknown"
            change.error = (
                "Terraform will invoke this action. Its plan does not say what that changes."
                if actions == [_INVOKE]
                else f"topoplan does not know the action {'/'.join(map(str, actions))}."
            )
            self._findings.diagnostics.append(
                Diagnostic("error", "unknown-action", change.error, change.address, self._file)
            )
        change.action = action or "update"
        change.has_changes = change.has_spec_changes = change.has_content_changes = True
        return self._with_values(change, planned)

    def _with_values(self, change: Change, planned: Object) -> Change:
        before = None if change.action == "create" else planned.get("before")
        after = with_unknowns(planned.get("after"), planned.get("after_unknown"))
        if change.action in ("delete", "forget"):
            after = None
        masks = (planned.get("before_sensitive"), planned.get("after_sensitive"))
        marked = [path for mask in masks for path in marked_paths(mask)]
        before, after = (side if isinstance(side, dict) else None for side in (before, after))
        if () in marked:
            marked = [(key,) for side in (before, after) for key in side or ()]
        copies = [path for side in (before, after) for path in self._sensitive.copies_in(side)]
        copies += rewritten_documents((before, after), marked)
        return replace(
            change,
            before=before,
            after=after,
            patch=make_merge_patch(before, after),
            fields=field_changes(before, after, embedded_json=True) if before and after else (),
            sensitive=(*marked, *copies),
            unknown=tuple(path for path, leaf in leaves(after) if leaf == UNKNOWN),
        )

    def _failures(self) -> Iterator[Diagnostic]:
        errored = bool(self._content.get("errored"))
        if errored:
            message = (
                "Terraform failed while planning. The changes shown may be incomplete, and the "
                "plan cannot be applied. The output of `plan` has the cause."
            )
            yield Diagnostic("error", "terraform-errored", message, None, self._file)
        elif self._content.get("complete") is False or self._content.get("deferred_changes"):
            message = "This plan is partial (-target, or deferred changes): more may follow it."
            yield Diagnostic("warning", "terraform-incomplete", message, None, self._file)
        for check in as_list(self._content.get("checks")):
            for instance in as_list(dig(check, "instances")):
                address = f"{self._prefix}{dig(instance, 'address', 'to_display')}"
                for problem in as_list(dig(instance, "problems")):
                    message = f"A condition of {address} failed: {dig(problem, 'message')}"
                    yield Diagnostic(
                        "error" if errored else "warning",
                        "terraform-check",
                        message,
                        address,
                        self._file,
                    )


def _shown_steps(path: Json, change: Change) -> Path:
    """Cut a path at a sensitive value, whose keys are secret, or a set, whose steps are values."""
    steps: Path = ()
    for step in as_list(path):
        if steps in change.sensitive or not isinstance(step, str | int):
            break
        if isinstance(step, str) and any(
            isinstance(get_at(side, steps), list) for side in (change.before, change.after)
        ):
            break
        steps += (step,)
    return steps
