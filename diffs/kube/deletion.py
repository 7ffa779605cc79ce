"""Ask the API server whether it would let an object be deleted."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Final

from diffs.kube.reader import Reader
from diffs.kube.refusals import classify, emulated_notice, unknown_notice
from diffs.model.baseline import Store
from diffs.model.outcome import Notice, Outcome
from diffs.model.resource import Address, Resource, without_server_fields
from diffs.model.values import Object, as_list, dig

_ADMISSION: Final = "admissionregistration.k8s.io"
_QUOTED: Final = re.compile(r"""["']([\w.:/-]+)["']""")


@dataclass(frozen=True)
class DeletionDryRun:
    reader: Reader
    deleted: Store
    is_edited: Callable[[Address], bool]
    submitted: Store

    def __call__(self, stored: Object) -> Outcome:
        address = Address.of(stored)
        outcome = Outcome(without_server_fields(stored), None, "emulated")
        endpoint = self.reader.discovery.exact(stored["apiVersion"], address.kind)
        if endpoint is None:
            return outcome
        response = self.reader.dry_run_delete(endpoint, address)
        # The server answers 409 for a Namespace that is already terminating.
        is_going = response.status == 409 and dig(stored, "metadata", "deletionTimestamp")
        if response.ok or response.not_found or is_going:
            warnings = (Notice("warning", "server-warning", text) for text in response.warnings)
            return replace(outcome, fidelity="server", notices=tuple(warnings))
        refusal, message = classify(response), response.message
        if refusal == "no-rights":
            notice = emulated_notice("these credentials may not delete it, nor dry-run that")
        elif refusal == "no-verdict":
            notice = unknown_notice(message)
        elif cause := next(self._possible_causes(address, message), None):
            verb = "deleted" if cause in self.deleted else "written"
            notice = unknown_notice(f"{message}. That may change once {cause} is {verb}")
        else:
            return replace(outcome, fidelity="server", error=message)
        return replace(outcome, notices=(notice,))

    def _possible_causes(self, address: Address, message: str) -> Iterator[Address]:
        """Find the other objects of the plan whose change may lift a refusal."""
        named = {name.rpartition("/")[2] for name in _QUOTED.findall(message)}
        by_webhook = "admission webhook" in message
        for other in (*self.deleted, *self.submitted):
            if other.address[:2] == address[:2]:
                continue
            if other.group == _ADMISSION:
                is_related = not named.isdisjoint(_admission_names(other))
            else:
                # A webhook may protect what is in use: a ClusterClass, or the subject of a Usage.
                is_same_api = bool(address.group) and other.group == address.group
                is_related = by_webhook and (is_same_api or other.name in named - {address.name})
            if is_related and self.is_edited(other.address):
                yield other.address


def _admission_names(resource: Resource) -> list[str]:
    webhooks = as_list(resource.body.get("webhooks"))
    return [resource.name, *(str(dig(webhook, "name")) for webhook in webhooks)]
