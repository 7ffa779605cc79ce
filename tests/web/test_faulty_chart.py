"""A chart is rendered by the job, so its faults are the plan's error and not the upload's."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from dashboard.plans.models import Plan
from diffs.inputs.archive import pack_files
from tests.support.charts import chart, inside
from tests.support.jobs import run_jobs
from tests.support.team import Member

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("helm")]


def test_the_page_and_rest_give_the_template_its_line_and_the_cause():
    files = inside("web", chart('a: 1\nb: {{ required "set the host" .Values.host }}'))
    package = pack_files({name: text.encode() for name, text in files.items()})
    ann = Member("ann", "planner")
    response = ann.upload("/plans", desired=SimpleUploadedFile("web.tgz", package))
    assert response.status_code == 202
    run_jobs()
    plan = Plan.objects.get()
    answer = ann.get(f"/plans/{plan.pk}").json()
    assert answer["status"] == "failed"
    for text in (answer["error"], ann.browser.get(plan.get_absolute_url()).text):
        assert "templates/0.yaml:2: helm: set the host" in text
