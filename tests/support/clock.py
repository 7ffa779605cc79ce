"""Moves the dashboard's clock."""

from datetime import timedelta
from unittest import mock

from django.utils import timezone


def hours_later(hours):
    later = timezone.now() + timedelta(hours=hours)
    return mock.patch("django.utils.timezone.now", return_value=later)
