"""Keeps what a team's rules say of a plan on its header row, small enough for a list to load."""

from collections.abc import Iterable
from typing import Final, Literal, TypedDict

from diffs.model.review import RuleOutcome, RuleResult

_MOST_ADDRESSES: Final = 3


class StoredResult(TypedDict):
    rule: str
    # "lifted": the rule blocked the plan when it was made, and no longer would.
    outcome: RuleOutcome | Literal["lifted"]
    message: str
    # The first few of `count` addresses.
    addresses: list[str]
    count: int
    group: str | None
    approvals: int | None


def to_json(results: Iterable[RuleResult]) -> list[StoredResult]:
    return [
        StoredResult(
            rule=result.rule,
            outcome=result.outcome,
            message=result.message,
            addresses=list(result.addresses[:_MOST_ADDRESSES]),
            count=len(result.addresses),
            group=result.group,
            approvals=result.approvals,
        )
        for result in results
    ]
