"""Turn the consequences that were found in each scope into risks."""

from collections.abc import Iterator

from diffs.assess.risks.rule import located
from diffs.model.consequence import Consequence
from diffs.model.plan import Plan
from diffs.model.review import Level, Risk


class ConsequenceRisks:
    """Says once what holds in several scopes."""

    def check(self, plan: Plan) -> Iterator[Risk]:
        alike: dict[tuple[Level, str, str], list[Consequence]] = {}
        for found in plan.consequences:
            alike.setdefault((found.level, found.rule, found.message), []).append(found)
        for (level, rule, message), same in alike.items():
            addresses = tuple(dict.fromkeys(a for found in same for a in found.addresses))
            because = tuple(dict.fromkeys(cause for found in same for cause in found.because))
            scopes = (plan.scope_of(found.addresses[0]) for found in same)
            yield Risk(level, rule, located(message, scopes), addresses, because)
