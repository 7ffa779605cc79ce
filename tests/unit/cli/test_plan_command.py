import json
import os
import pty
import shlex
import subprocess
import sys

import pytest

from diffs.report.yaml_lines import to_yaml
from tests.support.needs import program
from tests.support.objects import config_map, deployment

COMMAND = [sys.executable, "-c", "from dashboard.cli import main; main()"]


@pytest.fixture
def topoplan(tmp_path):
    for name, body in {
        "old": config_map(a="1"),
        "new": config_map(a="é"),
        "bad": deployment(replicas="x"),
    }.items():
        (tmp_path / f"{name}.yaml").write_text(to_yaml(body))

    def run(line, stdin="", **environment):
        return subprocess.run(
            [*COMMAND, *shlex.split(line)],
            cwd=tmp_path,
            input=stdin,
            env=os.environ | environment,
            capture_output=True,
            encoding="utf-8",
        )

    return run


@pytest.mark.parametrize(
    ("line", "status", "said"),
    [
        ("plan -f old.yaml --base old.yaml", 0, "No changes"),
        ("plan -f new.yaml --base old.yaml", 1, "a: é"),
        ("plan -f old.yaml bad.yaml", 3, "1 to create, 1 rejected"),
        ("plan -f missing.yaml", 2, "missing.yaml: no such file"),
        ("plan -f . --base ''", 2, "a path is empty"),
        ("plan -f . --base-ref ''", 2, "--base-ref is empty"),
        ("plan -f - --base -", 2, "only once"),
        ("plan -f old.yaml --cluster nope", 2, "no Cluster 'nope'"),
        ("plan -f old.yaml --base-ref HEAD", 2, "not a git repository"),
        ("plan", 2, "Missing option"),
    ],
)
def test_exit_statuses(topoplan, line, status, said):
    done = topoplan(line, PYTHONIOENCODING="ascii")
    assert done.returncode == status
    assert said in (done.stderr if status == 2 else done.stdout)


def test_limits_come_from_the_environment(topoplan):
    done = topoplan("plan -f bad.yaml", TOPOPLAN_MAX_DEPTH="3")
    assert done.returncode == 2
    assert "deeper than 3 levels" in done.stderr


def test_plan_is_repeatable_and_loads_neither_django_nor_kubernetes(topoplan):
    line = "plan -f new.yaml bad.yaml --base old.yaml -o json"
    first, second = (topoplan(line, PYTHONHASHSEED=s, PYTHONPROFILEIMPORTTIME="1") for s in "12")
    assert first.stdout == second.stdout
    assert json.loads(first.stdout)["format_version"] == 1
    imported = {row.rpartition("|")[2].strip() for row in first.stderr.splitlines()}
    assert imported & {"django", "kubernetes", "deepdiff"} == {"deepdiff"}


def test_render_reads_standard_input_and_prints_one_array(topoplan):
    done = topoplan("render -f - -f old.yaml -o json", stdin=to_yaml(deployment()))
    assert json.loads(done.stdout) == [deployment(), config_map(a="1")]


@pytest.mark.usefixtures("topoplan")
@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_colour_unless_asked_not_to(tmp_path, no_color, coloured):
    reader, terminal = pty.openpty()
    environment = os.environ | {"NO_COLOR": no_color, "TERM": "xterm"}
    subprocess.run(
        [*COMMAND, "plan", "-f", tmp_path / "old.yaml"], stdout=terminal, env=environment
    )
    assert (b"\x1b[" in os.read(reader, 4096)) == coloured
    os.close(reader)
    os.close(terminal)


def commit(folder, paths):
    git = [program("git"), "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for line in ("init -q", f"add {paths}", "commit -qm first"):
        subprocess.run([*git, *line.split()], cwd=folder, check=True)


def test_base_ref_reads_the_old_revision_with_its_links_and_deleted_files(topoplan, tmp_path):
    app = tmp_path / "app"
    app.mkdir()
    (app / "linked.yaml").symlink_to("../old.yaml")
    (app / "gone.yaml").write_text(to_yaml(config_map("gone")))
    (tmp_path / ".gitattributes").write_text("app/gone.yaml export-ignore\n")
    commit(tmp_path, "app old.yaml .gitattributes")
    (app / "gone.yaml").unlink()
    (tmp_path / "new.yaml").replace(tmp_path / "old.yaml")
    (tmp_path / "added.yaml").write_text(to_yaml(config_map("added")))

    plan = json.loads(topoplan("plan -f app -f added.yaml --base-ref HEAD -o json").stdout)
    assert [(c["name"], c["action"]) for c in plan["changes"]] == [
        ("added", "create"),
        ("settings", "update"),
        ("gone", "delete"),
    ]
    assert "no revision 'nope'" in topoplan("plan -f app --base-ref nope").stderr


def test_an_overlay_that_the_old_revision_lacks_is_all_new(topoplan, tmp_path):
    commit(tmp_path, "old.yaml")
    (tmp_path / "prod").mkdir()
    (tmp_path / "prod/kustomization.yaml").write_text("configMapGenerator: [{name: a}]")

    plan = json.loads(topoplan("plan -f . --root prod --base-ref HEAD -o json").stdout)
    assert [change["action"] for change in plan["changes"]] == ["create"]


@pytest.mark.parametrize(
    "path", ["repo/live", "repo/live/a.yaml", "door/live", "repo/../door/live"]
)
def test_base_ref_follows_a_link_to_where_it_led_then(topoplan, tmp_path, path):
    repository = tmp_path / "repo"
    for version in ("old", "new"):
        (repository / version).mkdir(parents=True)
        (tmp_path / f"{version}.yaml").rename(repository / version / "a.yaml")
    (tmp_path / "door").symlink_to("repo")
    (repository / "live").symlink_to("old")
    commit(repository, ".")
    (repository / "live").unlink()
    (repository / "live").symlink_to("new")
    assert "Plan: 1 to update." in topoplan(f"plan -f {path} --base-ref HEAD").stdout


def test_a_file_in_another_encoding_is_named(topoplan, tmp_path):
    (tmp_path / "new.yaml").write_bytes(to_yaml(config_map(a="é")).encode("latin-1"))
    (tmp_path / "kustomization.yaml").write_text("resources: [new.yaml]")
    assert "new.yaml:3: A character here was not" in topoplan("plan -f new.yaml").stdout
    assert "new.yaml:3: this is not UTF-8" in topoplan("plan -f .").stderr


def test_several_overlays_are_listed_with_the_option_that_chooses(topoplan, tmp_path):
    for name in ("dev", "prod"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "kustomization.yaml").write_text("resources: []")
    roots = "from: dev, prod. Name it with --root."
    assert roots in topoplan("plan -f . --current old.yaml").stderr


def test_an_empty_file_in_a_folder_gets_a_warning(topoplan, tmp_path):
    (tmp_path / "new.yaml").unlink()
    (tmp_path / "plan.json").touch()
    assert "Warnings\n  Skipped plan.json: it is empty" in topoplan("plan -f .").stdout
