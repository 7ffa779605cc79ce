"""Django is set up only when these tests are collected, so the engine's tests run without it."""

import os

import django
import pytest
from django.core.cache import cache

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.support.settings"
django.setup()


@pytest.fixture(autouse=True)
def _fresh_rate_limits():
    cache.clear()
