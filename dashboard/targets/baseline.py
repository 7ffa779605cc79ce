"""A target's own baseline: a connection to its cluster, or its stored snapshot."""

from typing import TYPE_CHECKING

from django.conf import settings

from dashboard.core.crypto import decrypt
from dashboard.targets.models import Snapshot, Source, Target
from diffs.load import trees
from diffs.load.sources import open_upload

if TYPE_CHECKING:
    from diffs.kube.connection import Connection


def connect(target: Target) -> "Connection | None":
    """A connection that cannot write, or None unless the target is live."""
    if not target.is_live:
        return None
    from diffs.kube.connect import from_text, in_cluster  # Slow to import.

    if target.source == Source.IN_CLUSTER:
        return in_cluster()
    return from_text(decrypt(target.sealed_kubeconfig).decode())


def snapshot_sources(target: Target) -> list[trees.Source]:
    """The stored snapshot, as if it had been uploaded. Empty if the target has none."""
    stored = Snapshot.objects.filter(target=target)
    return open_upload([(row.file_name, decrypt(row.sealed)) for row in stored], settings.LIMITS)
