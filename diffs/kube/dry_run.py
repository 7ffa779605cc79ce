"""Compare objects by a server-side dry run, and emulate only where that is impossible."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Final

from diffs.kube.discovery import Endpoint
from diffs.kube.once import Once
from diffs.kube.reader import Reader
from diffs.kube.refusals import classify, emulated_notice, unknown_notice
from diffs.kube.trial import RefusedError, Trial, emulated_takeover, is_client_side
from diffs.kube.upload import Upload
from diffs.merge.helper import (
    DEFAULT_OPTIONS,
    PatchHelper,
    PatchHelperFactory,
    PatchOptions,
    Writer,
)
from diffs.merge.intent import filter_intent
from diffs.model.baseline import Baseline, Store
from diffs.model.errors import UnreadableError
from diffs.model.merge_patch import apply_merge_patch, make_merge_patch
from diffs.model.outcome import Notice, Outcome
from diffs.model.paths import leaves
from diffs.model.resource import Address, Resource, without_server_fields
from diffs.model.values import UNKNOWN, Object, as_list, dig, same

_HELD_BY_OLD_OBJECT: Final = re.compile("already exists|already allocated|exceeded quota")


@dataclass
class _Helper(PatchHelper):
    outcome: Outcome
    write: Callable[[], Object]

    def patch(self) -> Object:
        return self.write()


class ServerDryRun:
    """A PatchHelperFactory. Without a writer, `patch()` returns what the server would store."""

    def __init__(
        self,
        reader: Reader,
        stored: Baseline,
        fallback: PatchHelperFactory,
        submitted: Store,
        writer: Writer | None = None,
    ) -> None:
        self._reader, self._stored, self._fallback = reader, stored, fallback
        self._upload, self._writer = Upload(submitted), writer
        self._changing: Once[Address, bool] = Once()

    def __call__(
        self, original: Object | None, modified: Object, options: PatchOptions = DEFAULT_OPTIONS
    ) -> PatchHelper:
        try:
            helper = self._compare(original, modified, options)
        except UnreadableError as error:
            helper = self._emulate(original, modified, options, unknown_notice(str(error)))
        if self._writer is None:
            return helper
        intent, manager = filter_intent(modified, options), options.field_manager
        write = partial(self._writer.apply, original, intent, manager, options.force_conflicts)
        if original is None and is_client_side(options):
            write = partial(self._writer.create_client_side, intent, manager)
        if original and (
            emulated := emulated_takeover(self._fallback, original, modified, options)
        ):
            patch = make_merge_patch(emulated.before, emulated.after)
            write = partial(self._writer.merge_patch, original, patch, manager)
        return _Helper(helper.outcome, write)

    def adopt(self, body: Object, options: PatchOptions = DEFAULT_OPTIONS) -> Object:
        return self._fallback.adopt(body, options)

    def _compare(
        self, original: Object | None, modified: Object, options: PatchOptions
    ) -> PatchHelper:
        address, api_version = Address.of(modified), str(modified.get("apiVersion"))
        emulate = partial(self._emulate, original, modified, options)
        definition = self._upload.definition_of(address)
        if definition is not None and self._is_changing(definition):
            return emulate(emulated_notice(f"{definition.address} is written first"))
        if not self._can_ask(original, modified, options):
            error = self._why_not_recreated(modified, options) if original is None else None
            return self._reject(None, modified, options, error) if error else emulate()
        endpoint = self._reader.discovery.exact(api_version, address.kind)
        if endpoint is None:
            for package in filter(self._is_changing, self._upload.packages()):
                return emulate(
                    unknown_notice(f"its kind is not served, unless {package.address} adds it")
                )
            return self._reject(original, modified, options, self._not_served(address, api_version))
        if not endpoint.can_hold(address):
            return self._reject(original, modified, options, "The name or namespace is not valid.")
        try:
            return self._ask(endpoint, original, modified, options)
        except RefusedError as refusal:
            if notice := self._excuse(refusal, modified):
                return emulate(notice)
            return self._reject(original, modified, options, str(refusal))

    def _can_ask(self, original: Object | None, modified: Object, options: PatchOptions) -> bool:
        """Tell whether a dry run can help: `original` must be stored, and every value known."""
        address = Address.of(modified)
        if original is None and options.topology_dry_run:
            return False  # Nor does the topology controller ask about a new object.
        if options.guessed_paths or (
            address not in self._upload.objects and _is_incomplete(modified)
        ):
            return False
        stored = self._stored.get(address, modified.get("apiVersion"))
        return same(original, stored.body if stored else None)

    def _why_not_recreated(self, modified: Object, options: PatchOptions) -> str | None:
        """Dry-run the creation of an object that exists. Only admission can refuse that early."""
        address = Address.of(modified)
        if options.guessed_paths or options.topology_dry_run or address not in self._upload.objects:
            return None
        endpoint = self._reader.discovery.exact(modified["apiVersion"], address.kind)
        if endpoint is None:
            return None
        body = filter_intent(modified, options)
        response = self._reader.dry_run_create(endpoint, body, options.field_manager)
        if response.ok or _HELD_BY_OLD_OBJECT.search(response.message):
            return None
        return None if self._excuse(RefusedError(response), modified) else response.message

    def _ask(
        self, endpoint: Endpoint, original: Object | None, modified: Object, options: PatchOptions
    ) -> PatchHelper:
        trial = Trial(self._reader, endpoint, modified, options, self._fallback)
        outcome, result = trial.run(original)
        return _Helper(outcome, lambda: result)

    def _excuse(self, refusal: RefusedError, modified: Object) -> Notice | None:
        """Say why the real apply might succeed although the dry run was refused, if it might."""
        address, kind = Address.of(modified), classify(refusal.response)
        if kind == "no-rights":
            return emulated_notice("these credentials may not write it, so they may not dry-run it")
        if kind == "no-verdict":
            return unknown_notice(str(refusal))
        if kind == "no-namespace":
            arrives = self._upload.namespace_of(address) or address not in self._upload.objects
            return emulated_notice("its namespace does not exist yet") if arrives else None
        by_webhook = "denied" in str(refusal)
        if refusal.response.status in (403, 404) or by_webhook:
            for other in filter(self._is_changing, self._upload.named_by(modified)):
                missing = "found" in str(refusal) and other.name in str(refusal)
                if missing and other.kind != "Namespace" and not by_webhook:
                    return emulated_notice(f"{other.address} is written first")
                if by_webhook or other.kind == "Namespace":
                    return unknown_notice(
                        f"{refusal}. That may change once {other.address} is written"
                    )
        return None

    def _is_changing(self, resource: Resource) -> bool:
        """Tell whether applying a submitted object changes how the server treats other objects."""
        return self._changing.get(resource.address, lambda: self._would_change(resource))

    def _would_change(self, resource: Resource) -> bool:
        try:
            stored = self._stored.get(resource.address, resource.api_version)
        except UnreadableError:
            return True
        if stored is None:
            return True
        keys = self._fallback(stored.body, resource.body).outcome.changed_keys()
        return bool(keys if resource.kind == "Namespace" else keys - {"metadata"})

    def _not_served(self, address: Address, api_version: str) -> str:
        other = self._reader.discovery.find(address.group, address.kind)
        advice = f"Use {other.api_version}." if other else "Is its CRD installed?"
        return f"The cluster does not serve {address.kind} in {api_version}. {advice}"

    def _emulate(
        self, original: Object | None, modified: Object, options: PatchOptions, *why: Notice
    ) -> PatchHelper:
        helper = self._fallback(original, modified, options)
        return _Helper(replace(helper.outcome, notices=why + helper.outcome.notices), helper.patch)

    def _reject(
        self, original: Object | None, modified: Object, options: PatchOptions, error: str
    ) -> PatchHelper:
        """Report a rejection. Emulation shows the attempted edit, as the server returns none."""
        emulated = self._fallback(original, modified, options).outcome
        before = original and without_server_fields(original)
        after = emulated.after or apply_merge_patch(before, filter_intent(modified, options))
        outcome = Outcome(emulated.before or before, after, "server", error=error)
        return _Helper(outcome, lambda: original or after)


def _is_incomplete(body: Object) -> bool:
    """Tell whether a derived object waits for a name, an owner's uid or another value."""
    owners = as_list(dig(body, "metadata", "ownerReferences"))
    return (
        not dig(body, "metadata", "name")
        or not all(dig(owner, "uid") for owner in owners)
        or any(isinstance(value, str) and UNKNOWN in value for _, value in leaves(body))
    )
