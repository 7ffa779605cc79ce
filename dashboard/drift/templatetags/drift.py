"""Draws drift. These are tags because the targets app cannot import this app."""

from collections.abc import Iterable
from datetime import datetime

from django import template
from django.utils.dateparse import parse_datetime

from dashboard.drift.models import Drift
from dashboard.drift.values import in_short
from dashboard.targets.models import Target

register = template.Library()
register.filter(in_short)


@register.simple_tag
def with_drift(targets: Iterable[Target]) -> list[tuple[Target, Drift | None]]:
    targets = list(targets)
    found = Drift.objects.select_related("target").in_bulk([target.pk for target in targets])
    return [(target, found.get(target.pk)) for target in targets]


@register.filter
def as_time(text: str) -> datetime | None:
    return parse_datetime(text)
