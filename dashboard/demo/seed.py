"""Submits each example as a user would, so that the engine computes what the demo shows."""

from pathlib import Path

from dashboard.accounts.demo import demo_users
from dashboard.accounts.models import User
from dashboard.core.uploads import Files
from dashboard.plans.requests import SIDES, Options, PlanRequest
from dashboard.plans.services import request_digest, submit

EXAMPLES = Path(__file__).parent / "examples"


def seed() -> User:
    """Add the examples that are missing or have changed. Returns the user to review them as."""
    author, reviewer = demo_users()
    # The list shows the newest plan first.
    for title in sorted(EXAMPLES.glob("*/title.txt"), reverse=True):
        request = example_request(title.parent)
        if author.can_plan:
            submit(author, request, idempotency_key=f"demo {request_digest(request)}")
    return reviewer


def example_request(folder: Path) -> PlanRequest:
    root = folder / "root.txt"
    desired, base, current = (_files(folder / side) for side in SIDES)
    return PlanRequest(
        desired,
        base,
        current,
        title=(folder / "title.txt").read_text(encoding="utf-8").strip(),
        options=Options(roots=root.read_text(encoding="utf-8").split() if root.exists() else []),
    )


def _files(folder: Path) -> Files:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return [(path.relative_to(folder).as_posix(), path.read_bytes()) for path in paths]
