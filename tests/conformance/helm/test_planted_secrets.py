"""A secret in each input that is built or followed, and a search of every format and error."""

import hashlib
from base64 import b32encode

import pytest

from diffs.inputs.builder import build_sides
from diffs.load.sources import open_path
from diffs.model.errors import InputError
from diffs.model.values import SENSITIVE, UNKNOWN
from diffs.planning.planner import make_plan
from diffs.planning.request import PlanInputs
from tests.support.argo_cd import URL
from tests.support.flux import encrypted
from tests.support.leaks import every_format, leaked
from tests.support.plans import submission_of
from tests.support.planted import PLANNED, REFUSED
from tests.support.repositories import plan_edit, settings, upload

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


@pytest.mark.parametrize("has_base", [False, True])
@pytest.mark.parametrize("stored", [OLD, "q7z"])
def test_what_is_stored_for_an_encrypted_variable_is_hidden(stored, has_base):
    files = PLANNED["flux sops"]("QQ==")
    files["app/a.yaml"] = settings("app, namespace: shop", a="${TOKEN}", b="x-${TOKEN}-y", c="1")
    edited = files | {"app/a.yaml": files["app/a.yaml"].replace('"1"', '"2"')}
    snapshot = settings("app, namespace: shop", a=stored, b=f"x-{stored}-y", c="1")
    desired, base = build_sides(upload(edited), upload(files) if has_base else None)
    plan = make_plan(PlanInputs(desired, base, submission_of(snapshot)))
    (change,) = (change for change in plan.changes if change.kind == "ConfigMap")
    shown = SENSITIVE if stored == "q7z" else f"x-{SENSITIVE}-y"
    assert change.before["data"] == {"a": SENSITIVE, "b": shown, "c": "1"}
    assert stored not in every_format(plan)


def test_what_a_chart_made_from_encrypted_values_is_hidden_in_a_snapshot():
    files = PLANNED["flux targetPath"](encrypted("QQ=="))
    files["chart/templates/a.yaml"] = settings("web, namespace: shop", a="{{ .Values.magic }}")
    snapshot = submission_of(settings("web, namespace: shop", a=OLD))
    plan = make_plan(PlanInputs(build_sides(upload(files))[0], current=snapshot))
    (change,) = (change for change in plan.changes if change.kind == "ConfigMap")
    assert (change.before["data"], change.after["data"]) == ({"a": SENSITIVE}, {"a": UNKNOWN})


def test_a_url_in_place_of_a_path_is_refused_without_its_password():
    with pytest.raises(InputError, match="download the file first") as raised:
        open_path(f"https://bob:{NEW}@git.example.com/values.yaml")
    assert NEW not in str(raised.value)
