"""Answers a pipeline that asks whether exactly this input is approved for a target."""

from django.conf import settings
from django.db.models import QuerySet

from dashboard.accounts.models import User
from dashboard.core import rates
from dashboard.core.errors import InvalidError, NotFoundError
from dashboard.core.jobs.models import Status
from dashboard.core.uploads import Files
from dashboard.plans.inputs.upload_checks import digest_upload
from dashboard.plans.models import Plan
from dashboard.plans.requests import Options
from dashboard.reviews.pinned import read_pins, with_same_sources
from dashboard.reviews.standing import Standing, standings
from dashboard.targets.models import Target


def digest_input(user: User, files: Files, values: Files, options: Options) -> str:
    """The intent digest is keyed, so only the server can work it out."""
    from dashboard.plans.inputs.planner_inputs import digest_key  # Loads the engine.

    rates.count("gate checks", user.pk, settings.UPLOADS_PER_MINUTE)
    if not files:
        raise InvalidError("Add the files to check, as `desired`.", field="desired")
    return digest_upload(files, values, options, digest_key())


def plans_with_digest(target: Target, digest: str) -> list[Plan]:
    """`digest` is an intent digest, or a plan's own digest, which stands for that plan's input."""
    intent = _finished(target).filter(digest=digest).values_list("intent_digest", flat=True).first()
    return list(_finished(target).filter(intent_digest=intent or digest))


def plans_of_input(target: Target, digest: str, pins: Files) -> list[Plan]:
    """`digest` comes from `digest_input`, which knows no remote sources. `pins` describes those."""
    from diffs.planning.digests import INPUT_DIGITS  # Loads the engine.

    plans = list(_finished(target).filter(intent_digest__startswith=digest[:INPUT_DIGITS]))
    return with_same_sources(plans, digest, read_pins(pins))


def _finished(target: Target) -> QuerySet[Plan]:
    plans = Plan.objects.for_review().filter(target=target, status=Status.DONE)
    return plans.select_related("author", "target").order_by("-pk")


def valid_approval(target: Target, plans: list[Plan]) -> tuple[Plan, Standing]:
    """Return the plan of an input whose approval lasts longest, or say why none is approved."""
    if not plans:
        raise NotFoundError(f"No plan of this input has been made for {target}.", review_state=None)
    found = standings(plans)
    # Plans that used other remote sources have other digests, but a rejection speaks for all.
    for plan in plans:
        if rejection := found[plan.pk].rejection:
            plans = [
                other
                for other in plans
                if other.intent_digest == plan.intent_digest
                or other.created_at > rejection.created_at
            ] or [plan]
    if ends := {plan: end for plan in plans if (end := found[plan.pk].expires_at)}:
        plan = max(ends, key=ends.__getitem__)
        return plan, found[plan.pk]
    plan = next((plan for plan in plans if not plan.superseded_by), plans[0])
    standing = found[plan.pk]
    message = f"This input was planned for {target} as plan {plan.pk}. {standing.refusal}"
    raise NotFoundError(message, plan=plan.pk, review_state=standing.state)
