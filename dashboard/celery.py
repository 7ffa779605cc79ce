"""The Celery application. It has one task, in dashboard.core.jobs.tasks."""

import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "dashboard.settings")

app = Celery("topoplan", include=["dashboard.core.jobs.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
