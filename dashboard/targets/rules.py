"""Reads a target's own rules, and checks them before they are saved."""

from functools import lru_cache

from dashboard.accounts.models import Group
from dashboard.core.errors import InvalidError
from diffs.assess.team_rules.definition import TeamRule, parse_team_rules
from diffs.model.errors import InputError

_LONGEST = 100_000


@lru_cache(maxsize=256)
def saved_rules(text: str) -> tuple[TeamRule, ...]:
    return parse_team_rules(text)


def checked_rules(text: str) -> tuple[TeamRule, ...]:
    """Return the rules, or raise InvalidError with the line and the cause of the first fault."""
    from diffs.assess.team_rules.check import validate  # Loads the engine.
    from diffs.merge.openapi.sandbox import NotEvaluatedError

    if len(text) > _LONGEST:
        raise InvalidError(f"Keep the rules to {_LONGEST:,} characters.", field="rules")
    try:
        rules = parse_team_rules(text)
        validate(rules)
        known = {group.name for group in groups_in(rules)}
        for rule in rules:
            if rule.group and rule.group not in known:
                raise rule.error(f"there is no group named {rule.group!r}. Add it under People")
    except InputError as error:
        where = f"Line {error.line}: " if error.line else ""
        raise InvalidError(f"{where}{error.cause}", field="rules") from None
    except NotEvaluatedError as error:
        message = f"These rules would block every plan: they cannot be evaluated, as {error}."
        raise InvalidError(message, field="rules") from None
    return rules


def groups_in(rules: tuple[TeamRule, ...]) -> list[Group]:
    return list(Group.objects.filter(name__in={rule.group for rule in rules if rule.group}))
