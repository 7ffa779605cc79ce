"""What can be checked of deploy/ without a container engine."""

import json
import re
import subprocess

import yaml

from dashboard.cli import topoplan
from tests.support.needs import REPOSITORY, program
from tests.support.plans import plan_of

DEPLOY = REPOSITORY / "deploy"


def rendered():
    built = subprocess.check_output([program("kustomize"), "build", DEPLOY / "kubernetes"])
    return list(yaml.safe_load_all(built))


def test_topoplan_plans_its_own_manifests():
    plan = plan_of(DEPLOY / "kubernetes")
    assert (plan.blocked, plan.summary["create"]) == (False, len(rendered()))
    assert not plan_of(DEPLOY / "kubernetes", base=rendered()).has_changes


def test_a_real_api_server_takes_them_under_the_restricted_pod_standard(api_server):
    kubectl = [program("kubectl"), f"--kubeconfig={api_server.kubeconfig()}"]
    objects = rendered()
    objects[0]["metadata"]["labels"]["pod-security.kubernetes.io/warn"] = "restricted"
    listing = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
    command = [*kubectl, "apply", "--server-side", "--warnings-as-errors", "-f", "-"]
    done = subprocess.run(command, input=listing, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_every_container_runs_a_command_that_parses():
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"].values()
    pods = [o["spec"]["template"]["spec"] for o in rendered() if o["kind"] == "Deployment"]
    lines = [service["command"] for service in services if service["image"] == "topoplan"]
    lines += [c["args"] for pod in pods for c in (*pod["initContainers"], *pod["containers"])]
    lines.append(json.loads(re.search("^CMD (.*)", (DEPLOY / "Dockerfile").read_text(), re.M)[1]))
    for name, *arguments in lines:
        topoplan.get_command(None, name).make_context(name, arguments)
    assert {name for name, *_ in lines} == {"migrate", "web", "worker", "scheduler", "serve"}


def test_every_variable_that_is_set_or_read_is_documented():
    documented = " ".join(page.read_text() for page in (REPOSITORY / "docs").glob("*.md"))
    files = " ".join(path.read_text() for path in DEPLOY.rglob("*") if path.is_file())
    settings = (REPOSITORY / "dashboard/settings.py").read_text()
    names = re.findall(r"TOPOPLAN_([A-Z_]+)", files) + re.findall(r'\.\w+\("([A-Z_]+)"', settings)
    assert [name for name in names if f"TOPOPLAN_{name}" not in documented] == []
