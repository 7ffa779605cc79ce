import csv
import io
import json

import pytest

from dashboard.audit.models import Entry
from tests.support.pages import parse

pytestmark = pytest.mark.django_db

FORMULA = '=HYPERLINK("x")'


@pytest.fixture
def plan(admin, author, bob):
    rejected = author.plan(target=admin.add_target(), title=FORMULA)
    bob.review(rejected, "reject", comment=FORMULA)
    return rejected


def actions(member, query=""):
    return [entry["action"] for entry in member.get(f"/audit?{query}").json()["items"]]


def test_pages_of_the_log_come_oldest_first_and_equal_the_export(plan, admin):
    listed, path = [], "/audit?limit=4"
    while path:
        page = admin.get(path).json()
        listed += page["items"]
        path = page["next"] and page["next"].partition("/api/v1")[2]
    assert [entry["seq"] for entry in listed] == list(range(1, Entry.objects.count() + 1))
    for export in (admin.get("/audit/export"), admin.browser.get("/audit/log.jsonl")):
        assert list(map(json.loads, export.getvalue().splitlines())) == listed


def test_only_admins_read_about_accounts_and_targets(plan, admin, author):
    assert actions(author) == ["plan.submitted", "plan.finished", "review.rejected"]
    assert {"user.created", "token.created", "target.created"} < set(actions(admin))


def test_filters(plan, admin):
    day = Entry.objects.get(action="review.rejected").at.date()
    assert actions(admin, f"actor=BOB&since={day}&until={day}") == ["review.rejected"]
    assert actions(admin, "action=plan.") == ["plan.submitted", "plan.finished"]
    assert actions(admin, f"plan={plan.pk}") == actions(admin, "target=prod")[1:]
    assert actions(admin, "until=2001-01-01") == actions(admin, "since=9999-12-31") == []
    assert admin.get("/audit?since=soon").status_code == 422
    assert "Enter a valid date" in admin.browser.get("/audit?since=soon").text


@pytest.mark.parametrize("prefix", ["", "#"])
def test_the_page_numbers_plans_and_filters_by_one(plan, admin, author, prefix):
    author.plan(title="Another")
    page = parse(admin.browser.get("/audit", {"plan": f"{prefix}{plan.pk}"}).content)
    assert page.all("#id_plan")[0]["type"] == "text"
    assert page.texts("tbody a") == [f"#{plan.pk} {FORMULA}"] * 3


def test_a_csv_export_is_filtered_and_inert(plan, admin):
    paths = ("/audit/export?format=csv&action=review.", "/audit/log.csv?action=review.")
    for export in (admin.get(paths[0]), admin.browser.get(paths[1])):
        (row,) = csv.DictReader(io.StringIO(export.getvalue().decode("utf-8-sig")))
        assert row["subject"] == row["reason"] == f"'{FORMULA}"
