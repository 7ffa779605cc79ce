"""A secret in each input that is built or followed, and a search of every format and error."""

import hashlib
from base64 import b32encode

import pytest

from diffs.model.errors import InputError
from tests.support.argo_cd import URL
from tests.support.leaks import every_format, leaked
from tests.support.planted import PLANNED, REFUSED
from tests.support.repositories import plan_edit

# A word cannot be searched for everywhere as a random value can, so one side has each.
OLD, NEW = "marlinpikes", "Fern3wYn8Bq1Rv6Ud2"


def forms_of(secret):
    for text in (secret, secret[:9]):
        yield from (text, text.upper(), text.lower(), b32encode(text.encode()).decode()[:14])
        yield hashlib.sha1(text.encode()).hexdigest()


def plan_of(name, make):
    options = {"roots": ("boot",), "repo_urls": (URL,)} if name.startswith("argo") else {}
    return plan_edit(make(NEW), make(OLD), **options)


@pytest.mark.parametrize("name", PLANNED)
def test_a_plan_holds_no_form_of_a_secret(name):
    plan = plan_of(name, PLANNED[name])
    assert (plan.has_changes, plan.has_errors, plan.has_unknowns) == (True, False, False)
    assert not leaked([*forms_of(OLD), *forms_of(NEW)], every_format(plan))


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_holds_no_form_of_a_secret(name):
    try:
        plan = plan_of(name, REFUSED[name])
    except InputError as error:
        shown = str(error)
    else:
        assert plan.has_unknowns
        shown = every_format(plan)
    assert not leaked([*forms_of(OLD), *forms_of(NEW)], shown)
