"""Applies the plan that Terraform saved, and journals its resources from what the run logs."""

import hmac
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Set
from contextlib import suppress
from typing import Final

from django.utils import timezone

from dashboard.applies.models import STALE, Apply, JournalEntry, StepState
from dashboard.core.errors import ConflictError
from dashboard.core.fields import storable
from dashboard.core.jobs.models import Status
from dashboard.plans.inputs import saved_plans
from dashboard.plans.inputs.planner_inputs import digest_key
from dashboard.plans.models import Plan
from dashboard.plans.results import stored_changes
from dashboard.workspaces.masking import secrets_of, shown_log, shown_outputs
from dashboard.workspaces.terraformer import terraformer_for
from diffs.inputs.submission import Submission
from diffs.model.errors import TopoplanError
from diffs.model.wording import count
from diffs.planning.digests import intent_digest
from diffs.terraform.terraformer.errors import RunError, StalePlanError
from diffs.terraform.terraformer.state import Output
from diffs.terraform.terraformer.terraformer import Terraformer

_BATCH: Final = 500
_COMPLETED = re.compile(r"^(\S.*?): (Creation|Modifications|Destruction|Read) complete", re.M)
_STAGES: Final = {
    "create": {"Creation"},
    "update": {"Modifications"},
    "delete": {"Destruction"},
    "replace": {"Creation", "Destruction"},
    "read": {"Read"},
}


def apply_saved(
    apply: Apply, plan: Plan, desired: Submission, still_allowed: Callable[[], object]
) -> tuple[str, str]:
    """Run the saved plan, store its journal, log and outputs, and return a status and a message."""
    data, shown = saved_plans.load(plan)
    digest = intent_digest(desired, digest_key(), plan.options["namespace"] or "default")
    if [shown] != desired.terraform or not hmac.compare_digest(digest, plan.intent_digest):
        raise ConflictError("The saved plan is not the one that was approved. Nothing was written.")

    def starting() -> None:
        with apply.holding():
            still_allowed()
            JournalEntry.objects.bulk_create(_entries(apply, plan), _BATCH)

    users = plan.author, apply.started_by
    with terraformer_for(apply, plan.target, plan.workspace, *users) as terraformer:
        secrets = secrets_of(shown)
        try:
            log = terraformer.apply(data, starting)
        except StalePlanError as error:
            return STALE, f"{error} Nothing was written."
        except RunError as error:
            secrets |= _read_back(terraformer)[1]
            _record(apply, error.log, secrets, is_complete=False)
            kept = " The state that it reached is saved." if apply.journal.exists() else ""
            return Status.FAILED, f"{shown_log(str(error), secrets).rstrip('.')}.{kept}"
        outputs, in_state = _read_back(terraformer)
    secrets |= in_state
    _record(apply, log, secrets, is_complete=True, outputs=shown_outputs(outputs or {}, secrets))
    changed = count(apply.journal.count(), "resource")
    if plan.options["destroy"]:
        return Status.DONE, f"Terraform destroyed {changed}, and the workspace is deleted."
    unread = " Its outputs could not be read." if outputs is None else ""
    return Status.DONE, f"Terraform applied the saved plan, which changed {changed}.{unread}"


def _read_back(terraformer: Terraformer) -> tuple[dict[str, Output] | None, set[str]]:
    """Read the outputs and the state's secrets. A failure to read them does not fail the apply."""
    with suppress(TopoplanError):
        return terraformer.outputs(), terraformer.secrets()
    return None, set()


def _entries(apply: Apply, plan: Plan) -> Iterator[JournalEntry]:
    """Yield the journal. Terraform chooses the order, so every step counts as started at once."""
    changes = (c for c in stored_changes(plan) if c.origin.by == "terraform" and c.kind != "output")
    for position, change in enumerate(c for c in changes if c.is_notable):
        yield JournalEntry(
            apply=apply,
            position=position,
            address=storable(change.address),
            action=change.action,
            state=StepState.STARTED,
            at=timezone.now(),
        )


def _record(
    apply: Apply, log: str, secrets: Set[str], *, is_complete: bool, **fields: object
) -> None:
    """Mark the steps that the log shows as finished. The others stay `started`, then `unknown`."""
    completed = defaultdict(set)
    for address, stage in _COMPLETED.findall(log):
        completed[address].add(stage)
    entries = list(apply.journal.all())
    for entry in entries:
        needed, seen = _STAGES.get(entry.action), completed[entry.address]
        if is_complete or (needed and needed <= seen):
            entry.state = StepState.WRITTEN
        elif seen:
            entry.state = StepState.PARTIAL
    with apply.holding():
        JournalEntry.objects.bulk_update(entries, ["state"], _BATCH)
        apply.held().update(log=shown_log(log, secrets), **fields)
