"""Reading a Terraform plan of 10,000 resources, against one of 1,000."""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import TOPOPLAN, Result, Run, report, run

ACTIONS = (["update"], ["create"], ["delete", "create"], ["delete"], ["no-op"])


def attributes(number: int, revision: int) -> dict[str, object]:
    statement = {"Effect": "Allow", "Action": ["s3:GetObject", "s3:PutObject"][:revision]}
    return {
        "id": f"i-{number:08x}",
        "size": f"m{revision}.large",
        "password": f"not-a-secret-{number}-{revision}",
        "policy": json.dumps({"Statement": [statement | {"Resource": f"bucket-{number}"}]}),
        "tags": {f"tag-{tag}": f"value-{number}-{tag}" for tag in range(8)},
        "disks": [{"name": f"disk-{disk}", "gigabytes": 100} for disk in range(3)],
    }


def write_plan(path: Path, resources: int) -> None:
    """Four in five resources change, and each has a secret of its own."""
    changes, mask = [], {"password": True}
    states: dict[str, list[object]] = {"before": [], "after": []}
    for number in range(resources):
        actions = ACTIONS[number % len(ACTIONS)]
        entry = {
            "address": f"example_server.all[{number}]",
            "type": "example_server",
            "name": "all",
        }
        sides = {
            "before": None if actions == ["create"] else attributes(number, 1),
            "after": None
            if actions == ["delete"]
            else attributes(number, 1 + (actions != ["no-op"])),
        }
        masks = {"before_sensitive": mask, "after_sensitive": mask}
        unknown = {"after_unknown": {"id": "create" in actions}}
        changes.append(entry | {"change": {"actions": actions, **sides, **masks, **unknown}})
        for side, values in sides.items():
            states[side].append(entry | {"values": values, "sensitive_values": mask})
    plan = {
        "format_version": "1.2",
        "resource_changes": changes,
        "planned_values": {"root_module": {"resources": states["after"]}},
        "prior_state": {"values": {"root_module": {"resources": states["before"]}}},
    }
    path.write_text(json.dumps(plan))


def read(folder: Path, resources: int) -> Run:
    write_plan(folder / "plan.json", resources)
    return run([TOPOPLAN, "plan", "-f", folder / "plan.json", "-o", "json"], (1,), repeats=2)


def measure(folder: Path) -> Iterator[Result]:
    small, large = read(folder, 1_000), read(folder, 10_000)
    growth = large.seconds / small.seconds
    yield Result(
        "Terraform plan, 10,000 resources against 1,000",
        f"{growth:.1f} times the time ({large.seconds:.1f} s), {large.peak_mb:.0f} MB",
        "at most 12; under 500 MB",
        growth <= 12 and large.peak_mb < 500,
    )


if __name__ == "__main__":
    report(measure)
