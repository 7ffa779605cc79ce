"""What a caller sees while the database cannot be read, or cannot be written."""

from contextlib import contextmanager

from django.db import OperationalError, connection

from dashboard.accounts.models import ApiToken


@contextmanager
def failing(*verbs):
    def run(execute, sql, *arguments):
        if sql.startswith(verbs):
            raise OperationalError("database or disk is full")
        return execute(sql, *arguments)

    with connection.execute_wrapper(run):
        yield


def test_a_page_answers_503_when_even_the_session_cannot_be_read(ann):
    ann.browser.raise_request_exception = False
    with failing("SELECT"):
        page = ann.browser.get("/")
    assert (page.status_code, page["Retry-After"]) == (503, "5")
    assert "disk is full" in page.text


def test_the_description_of_the_api_answers_503_too(ann):
    with failing("SELECT"):
        assert ann.get("/openapi.json").json()["status"] == 503


def test_a_token_can_read_while_its_use_cannot_be_noted(transactional_db, ann):
    with failing("UPDATE"):
        assert [ann.get(path).status_code for path in ("/plans", "/metrics")] == [200, 200]
    assert ApiToken.objects.get().last_used_at is None
