"""How `kubectl apply --server-side` takes over an object that was applied client-side.

After the apply, it gives the client-side manager's fields to the new manager and applies again,
which removes those that the manifest has dropped. Its dry run does neither.
"""

from diffs.merge.fields.managed import APPLY, UPDATE, entries_of, wrote_by
from diffs.merge.managers import owns_annotation
from diffs.model.values import Object, as_map


def annotation_owners(body: Object, operation: str = UPDATE) -> list[str]:
    return [entry["manager"] for entry in entries_of(body) if owns_annotation(entry, operation)]


def migrated_entries(body: Object, manager: str) -> list[Object]:
    """Fields recorded under another API version are dropped, as kubectl drops them."""
    entries = entries_of(body)
    for previous in dict.fromkeys(annotation_owners(body)):
        theirs = [e for e in entries if e["manager"] == previous and wrote_by(e, UPDATE)]
        ours = [e for e in entries if e["manager"] == manager and wrote_by(e, APPLY)]
        heir: Object = (ours or theirs)[0] | {"manager": manager, "operation": APPLY}
        fields = heir["fieldsV1"]
        for entry in theirs:
            if entry.get("apiVersion") == heir.get("apiVersion"):
                fields = _union(fields, entry["fieldsV1"])
        others = [entry for entry in entries if entry not in theirs + ours]
        entries = [heir | {"fieldsV1": fields}, *others]
    return entries


def _union(left: Object, right: Object) -> Object:
    united = left | right
    for key in left.keys() & right.keys():
        ours, theirs = as_map(left[key]), as_map(right[key])
        united[key] = _union(ours, theirs)
        if united[key] and not (ours and theirs):
            united[key]["."] = {}  # An empty node is itself owned; one with children says so.
    return united
