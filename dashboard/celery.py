"""The Celery application. It has one task, in dashboard.core.jobs.tasks."""

import os
import sys

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "dashboard.settings")

_import_path = sys.path.copy()
app = Celery("topoplan", include=["dashboard.core.jobs.tasks"])
# Celery puts the current folder first, where a stray file could replace a library.
sys.path[:] = _import_path
app.config_from_object("django.conf:settings", namespace="CELERY")
