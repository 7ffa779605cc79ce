"""Requests generated from the OpenAPI document. FUZZ_EXAMPLES=200 makes a thorough run."""

import os

import hypothesis
import pytest
import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_finished, request_started
from django.db import close_old_connections
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

from tests.support.uploads import config_maps, planned

# Fuzzed addresses must never be called. No job is run, so these are the only routes that could.
REACHES_THE_NETWORK = r"/test$|/repositories$"
EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "4"))
CHECKS = [not_a_server_error, content_type_conformance, response_schema_conformance]


@pytest.fixture
def api(root, settings):
    settings.REQUESTS_PER_MINUTE = settings.UPLOADS_PER_MINUTE = 10**9
    root.add_target("prod")
    plan = planned(root, config_maps(), target="prod")["id"]
    # As Django's test client does: the test's transaction must outlive each request.
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    headers = {"Authorization": f"Bearer {root.secret}"}
    schema = schemathesis.openapi.from_wsgi("/api/v1/openapi.json", WSGIHandler(), headers=headers)
    # Random names would only ever find 404s. The token and its user must stay as they are.
    real = {"plan_id": plan, "name": "prod", "token_id": 10**30, "username": "nobody"}
    yield schema.exclude(path_regex=REACHES_THE_NETWORK), headers, real
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


def fuzz(operation, headers, real):
    @hypothesis.settings(
        max_examples=EXAMPLES,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(operation.as_strategy())
    def attempt(case):
        given = case.path_parameters or {}
        case.path_parameters = given | {name: real[name] for name in given if name in real}
        assert case.call_and_validate(headers=headers, checks=CHECKS).status_code != 401

    attempt()


def test_no_request_crashes_the_api_or_breaks_its_schema(api, subtests):
    schema, headers, real = api
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) > 30
    for operation in operations:
        with subtests.test(operation.label):
            fuzz(operation, headers, real)
