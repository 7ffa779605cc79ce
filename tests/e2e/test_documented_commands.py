"""The shell commands in the manual, run as they are printed."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from diffs.report.yaml_lines import to_yaml
from tests.support.argo_cd import application
from tests.support.needs import REPOSITORY, program
from tests.support.objects import config_map, deployment
from tests.support.repositories import commit, git, run, write
from tests.support.server import Server

EXAMPLES = "dashboard/demo/examples"
OLD, NEW, REJECTED = map(to_yaml, (config_map(a="1"), config_map(a="2"), deployment(replicas="x")))
ONE_UPDATE = "Plan: 1 to update."


def blocks(text):
    return re.findall(r"```(?:sh|yaml)\n(.*?)```", text, re.DOTALL)


def examples():
    for page in ("docs/cli.md", "docs/kustomize.md"):
        for block in blocks((REPOSITORY / page).read_text()):
            if EXAMPLES in block:
                yield pytest.param(block, id=page)


def outputs(text):
    return re.findall(r"```text\n(.*?)```", text, re.DOTALL)


def recipe(title):
    manual = (REPOSITORY / "docs/cli.md").read_text()
    return blocks(manual.partition(f"### {title}\n")[2].partition("\n### ")[0])


class Clone:
    """A pull request that edits `clusters`, and a shell in it."""

    def __init__(self, folder, with_examples=False):
        self.folder = folder
        self.environment = os.environ | {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "KUBECONFIG": str(folder / "no-cluster"),
        }
        if with_examples:
            shutil.copytree(REPOSITORY / EXAMPLES, folder / EXAMPLES)
        (folder / "clusters").mkdir()
        self.propose(OLD)
        git = [program("git"), "-c", "user.name=test", "-c", "user.email=test@example.com"]
        for line in ("init -q", "add .", "commit -qm first", "branch origin/main"):
            subprocess.run([*git, *line.split()], cwd=folder, check=True)
        self.propose(NEW)

    def propose(self, text):
        (self.folder / "clusters/app.yaml").write_text(text)

    def run(self, script, **variables):
        command, environment = [program("bash"), "-c", script], self.environment | variables
        return subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True
        )


@pytest.fixture
def clone(tmp_path):
    return Clone(tmp_path)


@pytest.mark.parametrize("block", list(examples()))
def test_an_example_prints_a_result_and_no_complaint(tmp_path, block):
    clone = Clone(tmp_path, with_examples=True)
    done = clone.run(f"pip() {{ :; }}; trap '[ $? -eq 1 ] || exit 9' ERR\n{block}")
    assert (done.returncode in (0, 1), done.stderr) == (True, "")
    assert done.stdout


def test_the_readme_plans_a_branch_and_quotes_real_output(clone):
    readme = (REPOSITORY / "README.md").read_text()
    assert ONE_UPDATE in clone.run(blocks(readme)[0].splitlines()[-1]).stdout
    done = clone.run(f"cd {REPOSITORY / EXAMPLES}/70-flux && topoplan plan -f desired --base base")
    assert set(outputs(readme)[0].splitlines()) <= set(done.stdout.splitlines())


def test_the_first_plan_prints_what_getting_started_shows(clone):
    page = (REPOSITORY / "docs/getting-started.md").read_text()
    _, manifests, commands, *_ = blocks(page)
    first_plan, risk, *_ = outputs(page)
    (clone.folder / "web").mkdir()
    (clone.folder / "web/app.yaml").write_text(manifests)
    git = 'git() { command git -c user.name=test -c user.email=test@example.com "$@"; }'
    done = clone.run(f"{git}; cd web\n{commands}")
    assert (done.returncode, done.stdout.strip()) == (1, first_plan.strip())
    rename = "sed -i 's/{DB_HOST:/{DATABASE_HOST:/' app.yaml"
    assert risk in clone.run(f"cd web; {rename}; {commands.splitlines()[-1]}").stdout


@pytest.mark.parametrize(
    ("proposed", "passes", "said"),
    [
        (NEW, True, "1 to update"),
        (REJECTED, False, "1 rejected"),
        ("kind: [", False, "invalid YAML"),
    ],
    ids=["changed", "blocked", "broken"],
)
def test_a_forge_gets_the_plan_and_fails_only_without_a_good_one(clone, proposed, passes, said):
    clone.propose(proposed)
    step = yaml.safe_load(recipe("GitHub Actions")[0])["jobs"]["plan"]["steps"][-1]["run"]
    gh = 'gh() { [ "$1 $2 $3 $4" = "pr comment 7 --body-file" ] && cat "$5"; }'
    github = clone.run(f"set -e; {gh}\n{step}", GITHUB_BASE_REF="main", PULL="7")
    assert (github.returncode == 0) == passes
    assert said in github.stdout + github.stderr

    job = yaml.safe_load(recipe("GitLab CI")[0])["plan"]
    gitlab = clone.run("\n".join(job["script"]), CI_MERGE_REQUEST_DIFF_BASE_SHA="origin/main")
    assert (gitlab.returncode == 0) == passes
    assert said in (clone.folder / job["artifacts"]["paths"][0]).read_text() + gitlab.stderr


def test_a_renderer_is_planned_unless_it_fails(clone):
    stand_in = """helm() {
      case "$*" in template*) $RENDER;; *) git show HEAD:clusters/app.yaml;; esac
    }"""
    script = f"{stand_in}\n{recipe('Helm')[0]}"
    assert ONE_UPDATE in clone.run(script, RENDER="cat clusters/app.yaml").stdout
    assert not clone.run(script, RENDER="false").stdout


def test_argo_cd_is_planned_without_rendering_first(tmp_path):
    spec = {"destination": {"server": None, "name": "paris"}}
    commit(tmp_path, {"apps/a.yaml": application("a", "shop", **spec), "shop/a.yaml": OLD})
    git(tmp_path, "branch", "origin/main")
    write(tmp_path, {"shop/a.yaml": NEW})
    done = run(tmp_path, *recipe("Argo CD")[0].split()[1:])
    assert (done.returncode, "paris  1 to update" in done.stdout) == (1, True)


def test_flux_is_planned_against_the_cluster(clone, api_server):
    manager = "--field-manager=kustomize-controller"
    api_server.kubectl("apply", "--server-side", manager, "-f", "-", stdin=OLD)
    done = clone.run(recipe("Flux")[0], KUBECONFIG=str(api_server.kubeconfig()))
    assert (done.returncode, ONE_UPDATE in done.stdout) == (1, True)


def test_a_deploy_waits_for_the_approval(clone, tmp_path_factory):
    submit, gate = recipe("Approval before a deploy")
    with Server(tmp_path_factory.mktemp("server")) as server, server.api("ada", "admin") as admin:
        admin.post("/targets", json={"name": "prod", "required_approvals": 1}).raise_for_status()
        clone.environment |= {"TOPOPLAN_URL": server.url, "TOPOPLAN_TOKEN": server.token()}
        assert clone.run(submit).returncode == 0
        assert clone.run(gate).returncode == 1
        (plan,) = admin.get("/plans").json()["items"]
        review = {"decision": "approve", "digest": plan["digest"]}
        admin.post(f"/plans/{plan['id']}/reviews", json=review).raise_for_status()
        assert clone.run(gate).returncode == 0
