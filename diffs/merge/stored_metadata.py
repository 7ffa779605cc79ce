"""Warn of stored metadata that affects an apply but shows in no diff, such as a deletion."""

from collections.abc import Iterator

from diffs.merge.write import is_from_server
from diffs.model.outcome import Notice
from diffs.model.values import Object, dig


def metadata_notices(stored: Object, manifest: Object) -> Iterator[Notice]:
    if not is_from_server(stored):
        return
    if stored["metadata"].get("deletionTimestamp"):
        message = (
            "This object is being deleted. An apply does not stop that: it will be gone once its "
            "finalizers have run, and must then be applied again."
        )
        yield Notice("warning", "being-deleted", message)
    for key in ("uid", "resourceVersion"):
        if dig(manifest, "metadata", key) not in (None, "", stored["metadata"].get(key)):
            message = (
                f"metadata.{key} is not that of the stored object, so kubectl's apply would "
                "fail. topoplan leaves the field out; remove it from the manifest."
            )
            yield Notice("warning", "stale-metadata", message)
