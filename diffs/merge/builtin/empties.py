"""Empty values that the server refuses, although it would store them as if they were absent."""

from collections.abc import Iterator

from diffs.merge.problem import Problem, forbidden, required
from diffs.model.values import Object, dig


def empty_value_problems(merged: Object, name: str, exists: bool) -> Iterator[Problem]:
    if name == "storage.v1.StorageClass" and exists and merged.get("parameters") == {}:
        detail = "the server takes an empty map for an update to parameters; leave the field out"
        yield forbidden(detail, "parameters")
    if name == "autoscaling.v2.HorizontalPodAutoscaler":
        for direction in ("scaleUp", "scaleDown"):
            path = ("spec", "behavior", direction, "policies")
            if dig(merged, *path) == []:
                yield required(*path, detail="must specify at least one Policy")
