import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from dashboard.cli import gate, submit
from dashboard.cli import plan as plan_command
from dashboard.plans.inputs.base_values import with_base_values
from dashboard.plans.models import Plan
from dashboard.plans.requests import PlanRequest
from diffs.inputs.archive import pack_files
from tests.support.charts import chart, config_map, inside
from tests.support.commands import commands_of
from tests.support.jobs import run_jobs
from tests.support.leaks import leaked
from tests.support.pages import parse
from tests.support.repositories import write
from tests.support.team import Member

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("helm")]
TEMPLATE = config_map("{{ .Release.Name }}", mode=".Values.mode", dsn=".Values.password | upper")
CHART = chart(TEMPLATE, values={"mode": "default", "password": "none"})
PASSWORD = "correct-horse-42"


@pytest.fixture
def ann():
    return Member("ann", "planner")


def file(name, text):
    return SimpleUploadedFile(name, text.encode() if isinstance(text, str) else text)


def packaged():
    return file("web.tgz", pack_files({n: t.encode() for n, t in inside("web", CHART).items()}))


def finished(response):
    assert response.status_code in (202, 302), response.text
    run_jobs()
    plan = Plan.objects.latest("pk")
    assert plan.status == "done", plan.error
    return plan


def modes(plan):
    change = plan.changes.get().data
    return [change[side] and change[side]["data"]["mode"] for side in ("before", "after")]


@pytest.fixture
def first(ann):
    values = [file("values.yaml", "mode: weak"), file("values.yaml", "mode: new")]
    form = {"values": values, "set": f"password={PASSWORD}", "base_set": "mode=old"}
    return finished(ann.upload("/plans", desired=packaged(), release="shop", **form))


def test_old_values_alone_compare_a_chart_with_itself(first):
    assert modes(first) == ["old", "new"]
    assert first.changes.get().name == "shop"


def test_values_are_neither_shown_nor_stored_in_clear(ann, first):
    pages = [f"/plans/{first.pk}", f"/plans/{first.pk}/again", f"/plans/new?supersedes={first.pk}"]
    shown = [ann.browser.get(page, follow=True).text for page in pages]
    tables = (Plan.objects, first.uploads, first.changes, first.sections)
    stored = [str(list(table.values())) for table in tables]
    assert leaked([PASSWORD, PASSWORD.upper()], "".join(shown + stored)) == []


def test_planning_again_keeps_the_values_and_the_release(ann, first):
    again = finished(ann.browser.post(f"/plans/{first.pk}/again", {}))
    assert again.digest == first.digest


@pytest.mark.parametrize(
    ("form", "mode"),
    [({}, "new"), ({"drop_values": "on"}, "default"), ({"set": "mode=x\r\n\r\na=b"}, "x")],
)
def test_a_revision_keeps_the_values_of_both_sides(ann, first, form, mode):
    page = parse(ann.browser.get(f"/plans/new?supersedes={first.pk}").content)
    assert page.all("#id_release")[0]["value"] == "shop"
    form = {"desired": packaged(), "supersedes": first.pk, "release": "shop", **form}
    assert modes(finished(ann.browser.post("/plans/new", form))) == ["old", mode]


def test_values_that_a_revision_adds_are_an_edit(ann):
    first = finished(ann.upload("/plans", desired=packaged(), base=packaged()))
    revision = ann.upload("/plans", desired=packaged(), supersedes=first.pk, set="mode=new")
    assert modes(finished(revision)) == ["default", "new"]


@pytest.mark.parametrize("name", ["prod.yaml", "pasted.yaml"])
def test_the_old_version_has_its_own_copy_of_a_values_file(ann, name):
    def folder(top, mode):
        files = inside(top, CHART | {"prod.yaml": f"mode: {mode}"})
        return file("web.tgz", pack_files({path: text.encode() for path, text in files.items()}))

    sides = {"desired": folder("web-2", "new"), "base": folder("web-1", "old")}
    plan = finished(ann.upload("/plans", values=file(name, "mode: new"), **sides))
    assert modes(plan) == ["old", "new"]


def environments(**modes):
    files = CHART | {f"{where}/values.yaml": f"mode: {mode}" for where, mode in modes.items()}
    return pack_files({path: text.encode() for path, text in files.items()})


@pytest.mark.parametrize(("old", "kept"), [({"prod": "old"}, b"mode: old"), ({}, b"")])
def test_equal_values_files_are_told_apart_by_their_folder(old, kept):
    request = PlanRequest(
        [("web.tgz", environments(dev="new", prod="new"))],
        [("web.tgz", environments(dev="new", **old))],
        values=[("prod/values.yaml", b"mode: new")],
    )
    assert [data for _, data in with_base_values(request).base_values] == [kept]


def test_a_values_file_that_could_be_an_edited_or_an_unedited_one_is_refused(ann):
    desired = file("web.tgz", environments(dev="new", prod="new"))
    base = file("web.tgz", environments(dev="new", prod="old"))
    values = file("values.yaml", "mode: new")
    response = ann.upload("/plans", desired=desired, base=base, values=values)
    assert response.status_code == 422
    assert "dev/values.yaml and prod/values.yaml" in response.json()["detail"]


def test_only_their_author_can_use_stored_values_again(first):
    form = {"desired": packaged(), "supersedes": first.pk, "keep_values": "true"}
    response = Member("bob", "planner").upload("/plans", **form)
    assert response.status_code == 422
    assert "Only the author" in response.json()["detail"]


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ({"set": PASSWORD}, "KEY=VALUE"),
        ({"release": "Not Valid"}, "release's name"),
        ({"kube_version": "latest"}, "not a Kubernetes version"),
    ],
)
def test_a_bad_option_is_refused_at_once(ann, form, cause):
    response = ann.upload("/plans", desired=packaged(), **form)
    assert (response.status_code, cause in response.text) == (422, True)
    assert PASSWORD not in response.text


@pytest.fixture
def run(ann, tmp_path, monkeypatch):
    """Run a command in a folder with a chart."""
    monkeypatch.chdir(tmp_path)
    for name, text in (inside("web", CHART) | {"prod.yaml": "mode: prod\n"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    return commands_of(ann, monkeypatch)


@pytest.mark.parametrize(
    ("old", "mode"), [("--base-set=", "prod"), ("--base-values web/values.yaml", "default")]
)
def test_submit_gives_the_plan_of_the_command_line(ann, run, old, mode):
    line = f"-f web --base web --values prod.yaml --set mode=new --release shop {old}"
    assert run(submit, line).exit_code == 1
    plan = Plan.objects.get()
    assert modes(plan) == [mode, "new"]
    exported = b"".join(ann.get(f"/plans/{plan.pk}/export"))
    assert json.loads(exported) == json.loads(run(plan_command, f"{line} -o json").stdout)


@pytest.mark.parametrize(
    ("folder", "line"),
    [
        (".", "-f new/web --base old/web --values new/prod.yaml"),
        ("new", "-f web --base ../old/web --values prod.yaml"),
        ("new/web/envs", "-f .. --base ../../../old/web --values prod.yaml"),
    ],
)
def test_a_base_folder_has_its_own_copy_of_a_values_file(run, tmp_path, monkeypatch, folder, line):
    for side in ("old", "new"):
        copies = dict.fromkeys(("prod.yaml", "web/envs/prod.yaml"), f"mode: {side}")
        write(tmp_path / side, inside("web", CHART) | copies)
    monkeypatch.chdir(folder)
    (change,) = json.loads(run(plan_command, f"{line} -o json").stdout)["changes"]
    assert [change[side]["data"]["mode"] for side in ("before", "after")] == ["old", "new"]


def test_the_gate_covers_the_values_and_the_release(run, tmp_path):
    root = Member("root", "admin")
    line = f"-f web --target {root.add_target()} --values prod.yaml --set a=1 --release shop"
    assert run(submit, line).exit_code == 1
    root.review(Plan.objects.get())
    assert run(gate, line).exit_code == 0
    for other in ("--set a=2", "--release other", "--kube-version 1.30", "--values prod.yaml"):
        assert run(gate, f"{line} {other}").exit_code == 1
    (tmp_path / "prod.yaml").write_text("mode: other\n")
    assert run(gate, line).exit_code == 1
