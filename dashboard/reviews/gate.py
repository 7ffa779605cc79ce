"""Answers a pipeline that asks whether exactly this input is approved for a target."""

from django.conf import settings

from dashboard.accounts.models import User
from dashboard.core import rates
from dashboard.core.errors import InvalidError, NotFoundError
from dashboard.core.jobs.models import Status
from dashboard.core.uploads import Files
from dashboard.plans.inputs.chart_values import chart_options
from dashboard.plans.models import Plan
from dashboard.plans.requests import VALUES, Options
from dashboard.reviews.standing import Standing, standings
from dashboard.targets.models import Target


def digest_input(user: User, files: Files, values: Files, options: Options) -> str:
    """The intent digest is keyed, so only the server can work it out."""
    from dashboard.plans.inputs.planner_inputs import (  # Loads the engine.
        build_sides,
        digest_key,
        open_sides,
    )
    from diffs.planning.digests import intent_digest

    rates.count("gate checks", user.pk, settings.UPLOADS_PER_MINUTE)
    if not files:
        raise InvalidError("Add the files to check, as `desired`.", field="desired")
    charts = chart_options({VALUES: values}, options)
    submission = build_sides(open_sides({"desired": files}), options, charts)["desired"]
    return intent_digest(submission, digest_key(), options.namespace or "default")


def valid_approval(target: Target, digest: str) -> tuple[Plan, Standing]:
    """Return the approved plan of an input whose approval lasts longest, or say why there is none.

    `digest` is an intent digest, or a plan's own digest, which stands for that plan's input.
    """
    finished = Plan.objects.filter(target=target, status=Status.DONE)
    intent = finished.filter(digest=digest).values_list("intent_digest", flat=True).first()
    same_input = finished.filter(intent_digest=intent or digest)
    plans = list(same_input.select_related("author", "target").order_by("-pk"))
    if not plans:
        raise NotFoundError(f"No plan of this input has been made for {target}.", review_state=None)
    found = standings(plans)
    if ends := {plan: end for plan in plans if (end := found[plan.pk].expires_at)}:
        plan = max(ends, key=ends.__getitem__)
        return plan, found[plan.pk]
    plan = next((plan for plan in plans if not plan.superseded_by), plans[0])
    standing = found[plan.pk]
    message = f"This input was planned for {target} as plan {plan.pk}. {standing.refusal}"
    raise NotFoundError(message, plan=plan.pk, review_state=standing.state)
