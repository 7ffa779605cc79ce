"""Redact objects without planning them, which is quick enough for thousands of cases."""

from diffs.assess.redaction.redact import Redactor
from diffs.model.change import Change
from diffs.model.findings import Findings
from diffs.model.provenance import Origin


def redacted(*bodies):
    changes = [
        Change(
            str(number), "v1", body["kind"], None, "a", "create", Origin(), "emulated", after=body
        )
        for number, body in enumerate(bodies)
    ]
    return [change.after for change in Redactor(Findings(changes)).changes(changes)]
