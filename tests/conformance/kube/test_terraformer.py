"""The Terraformer, with real OpenTofu and a real API server as its store."""

import base64
import json
import os
import signal
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from diffs.applying.terraformers import TerraformerFactory
from diffs.kube.connect import from_files
from diffs.kube.object_store import ClusterObjectStore
from diffs.model.errors import ClusterError, InputError
from diffs.terraform.terraformer import errors
from diffs.terraform.terraformer.run import Runtime
from diffs.terraform.terraformer.store import Workspace
from diffs.terraform.terraformer.terraformer import Terraformer
from tests.support.needs import REPOSITORY, program, wait_for

MAIN = """
resource "terraform_data" "network" { input = var.cidr }
output "cidr" { value = terraform_data.network.output }
output "zones" { value = ["a", "b"] }
output "count" { value = 3 }
output "password" {
  value     = var.password
  sensitive = true
}
"""
VARIABLES = 'variable "cidr" {}\nvariable "password" { default = "none" }\n'
TFVARS = 'cidr = "10.1.0.0/16"\n'


def then_run(command):
    """MAIN, and a second resource that runs a command once the first exists."""
    provisioner = f'provisioner "local-exec" {{ command = {json.dumps(command)} }}'
    depends = "depends_on = [terraform_data.network]"
    return f'{MAIN}resource "terraform_data" "second" {{\n{depends}\n{provisioner}\n}}\n'


class Bench:
    def __init__(self, server, folder):
        self.server, self.folder = server, folder
        self.name = f"w{uuid.uuid4().hex[:8]}"
        self.store = ClusterObjectStore(from_files(str(server.kubeconfig())))

    def runtime(self, **choices):
        return Runtime(program("tofu"), recovery_dir=self.folder / "recovery", **choices)

    def new(self, main=None, tfvars=TFVARS, **choices):
        factory = TerraformerFactory(self.runtime(**choices))
        made = factory.new_for_config(str(self.server.kubeconfig()), "infra", "default", self.name)
        if main is not None:
            made.initialize_with(factory.default_initializer(main, VARIABLES, tfvars))
        return made

    def stored(self, kind, suffix):
        api_version = "coordination.k8s.io/v1" if kind == "Lease" else "v1"
        return self.store.get(api_version, kind, "default", f"{self.name}.infra.{suffix}")

    def resources(self):
        state = base64.b64decode(self.stored("Secret", "tf-state")["data"]["terraform.tfstate"])
        return {resource["name"] for resource in json.loads(state or "{}").get("resources", [])}

    def gardener_state(self, text):
        metadata = {"name": f"{self.name}.infra.tf-state", "namespace": "default"}
        metadata["finalizers"] = ["gardener.cloud/terraformer"]
        body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}
        self.store.put(body | {"data": {"terraform.tfstate": text}})


@pytest.fixture
def bench(api_server, tmp_path):
    return Bench(api_server, tmp_path)


def actions(saved):
    changes = json.loads(saved.json)["resource_changes"]
    return {change["address"]: change["change"]["actions"] for change in changes}


def test_initialize_plan_apply_outputs_destroy(bench):
    assert not bench.new().config_exists()
    terraformer = bench.new(MAIN).set_variables_environment({"TF_VAR_password": "correct horse"})
    assert terraformer.config_exists()
    assert set(bench.stored("ConfigMap", "tf-config")["data"]) == {"main.tf", "variables.tf"}
    assert set(bench.stored("Secret", "tf-vars")["data"]) == {"terraform.tfvars"}
    assert bench.stored("ConfigMap", "tf-state") is None

    saved = terraformer.plan()
    assert saved.has_changes
    assert actions(saved) == {"terraform_data.network": ["create"]}
    assert "Apply complete" in terraformer.apply(saved.data)
    assert terraformer.get_state_output_variables("cidr", "count", "zones", "password") == {
        "cidr": "10.1.0.0/16",
        "count": "3",
        "zones": '["a","b"]',
        "password": "correct horse",
    }
    assert [name for name, out in terraformer.outputs().items() if out.sensitive] == ["password"]
    with pytest.raises(errors.VariablesNotFoundError, match=r"variables: \[a b\]"):
        terraformer.get_state_output_variables("cidr", "b", "a")
    assert not terraformer.plan().has_changes
    with pytest.raises(errors.StalePlanError):
        terraformer.apply(saved.data)

    assert "Destroy complete" in bench.new().destroy()
    kept = [("ConfigMap", "tf-config"), ("Secret", "tf-vars"), ("Secret", "tf-state")]
    assert not any(bench.stored(*part) for part in [*kept, ("Lease", "tf-lock")])
    with pytest.raises(errors.StateNotFoundError):
        terraformer.outputs()


def test_uploaded_files_are_stored_only_when_their_very_plan_is_applied(bench):
    files = {
        "main.tf": b'module "net" { source = "./modules/net" }\n'
        b'output "at" { value = module.net.at }',
        "modules/net/main.tf": b'resource "terraform_data" "x" { input = plantimestamp() }\n'
        b'output "at" { value = terraform_data.x.input }',
    }
    saved = bench.new().plan(files)
    assert bench.stored("ConfigMap", "tf-config") is None
    bench.new(MAIN)  # Someone stores another configuration in between.
    bench.new().apply(saved.data)
    planned = json.loads(saved.json)["output_changes"]["at"]["after"]
    assert bench.new().get_state_output_variables("at") == {"at": planned}

    teardown = bench.new().plan(destroy=True)
    assert actions(teardown) == {"module.net.terraform_data.x": ["delete"]}
    elsewhere = Terraformer(bench.store, "infra", "default", "other", bench.runtime())
    with pytest.raises(errors.TerraformerError, match="This plan is for"):
        elsewhere.apply(teardown.data)
    bench.new().apply(teardown.data)
    assert bench.stored("Secret", "tf-state") is None


def test_a_failed_apply_saves_state_scrubs_its_log_and_sees_no_environment(bench, monkeypatch):
    monkeypatch.setenv("WORKER_ONLY", "must-not-be-seen")
    terraformer = bench.new(then_run("env; cat terraform.tfvars; exit 7"))
    terraformer.set_variables_environment({"TF_VAR_password": "correct horse"})
    with pytest.raises(errors.RunError, match="apply failed: local-exec provisioner error") as info:
        terraformer.apply()
    assert "TF_VAR_password=(sensitive)" in info.value.log
    assert not any(text in info.value.log for text in ("horse", "10.1.0.0", "must-not-be-seen"))
    assert "network" in bench.resources()
    assert bench.stored("Lease", "tf-lock") is None


def test_an_interrupted_apply_saves_state_and_locks_others_out_meanwhile(bench):
    started = bench.folder / "started"
    terraformer = bench.new(then_run(f"touch {started}; exec sleep 600"))
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(terraformer.apply)
        try:
            wait_for(started.exists, "the provisioner")
            for blocked in (bench.new().destroy, bench.new().plan):
                with pytest.raises(errors.LockedError, match=f"process {os.getpid()}"):
                    blocked()
        finally:
            terraformer.interrupt()
        with pytest.raises(errors.RunError, match="apply was interrupted"):
            running.result()
    assert "network" in bench.resources()
    assert bench.stored("Lease", "tf-lock") is None


def test_sigterm_ends_the_process_only_after_the_state_is_saved(bench):
    started = bench.folder / "started"
    plan_file = bench.folder / "plan"
    plan_file.write_bytes(bench.new(then_run(f"touch {started}; exec sleep 600")).plan().data)
    script = (
        "import sys; from diffs.applying.terraformers import *;"
        "_, tofu, config, name, plan = sys.argv;"
        "TerraformerFactory(Runtime(tofu)).new_for_config(config, 'infra', 'default', name)"
        ".apply(open(plan, 'rb').read())"
    )
    arguments = [program("tofu"), bench.server.kubeconfig(), bench.name, plan_file]
    with subprocess.Popen([sys.executable, "-c", script, *arguments], cwd=REPOSITORY) as worker:
        try:
            wait_for(started.exists, "the provisioner")
        finally:
            worker.terminate()
    assert worker.returncode == -signal.SIGTERM
    assert "network" in bench.resources()
    assert bench.stored("Lease", "tf-lock") is None


def test_a_program_that_ignores_the_interrupt_is_killed_after_the_time_limit(bench):
    stubborn = bench.folder / "stubborn"
    stubborn.write_text("#!/bin/sh\ntrap '' INT\nsleep 600\n")
    stubborn.chmod(0o700)
    runtime = Runtime(str(stubborn), time_limit=0.5, grace=0.2)
    with pytest.raises(errors.RunError, match=r"time limit of 0\.5 seconds"):
        Terraformer(bench.store, "infra", "default", bench.name, runtime).plan({"main.tf": b""})


def test_state_that_cannot_be_saved_is_kept_in_a_named_file(bench):
    outage = bench.folder / "outage"

    class FailingStore(ClusterObjectStore):
        def put(self, body):
            if outage.exists():
                raise ClusterError("The cluster is down.")
            return super().put(body)

    bench.new(then_run(f"touch {outage}"))
    store = FailingStore(from_files(str(bench.server.kubeconfig())))
    terraformer = Terraformer(store, "infra", "default", bench.name, bench.runtime())
    with pytest.raises(errors.StateNotSavedError, match="cluster is down") as info:
        terraformer.apply(terraformer.plan().data)
    copy = info.value.recovery_file
    assert str(copy) in str(info.value)
    assert copy.stat().st_mode & 0o777 == 0o600
    with pytest.raises(errors.LockedError):
        bench.new().plan()
    bench.new().force_unlock(copy.read_bytes())
    assert bench.resources() == {"network", "second"}
    assert bench.stored("Lease", "tf-lock") is None


def test_gardeners_state_is_read_and_continued_in_a_secret(bench):
    old = {"version": 4, "terraform_version": "1.5.0", "serial": 7, "lineage": "first"}
    old |= {"outputs": {"cidr": {"value": "old", "type": "string"}}, "resources": []}
    bench.gardener_state(json.dumps(old))
    terraformer = bench.new(MAIN)
    assert terraformer.get_state_output_variables("cidr") == {"cidr": "old"}
    terraformer.apply()
    assert bench.resources() == {"network"}
    theirs = bench.stored("ConfigMap", "tf-state")
    assert json.loads(theirs["data"]["terraform.tfstate"]) == old

    ahead = bench.store.put(
        theirs | {"data": {"terraform.tfstate": json.dumps(old | {"serial": 99})}}
    )
    with pytest.raises(errors.TerraformerError, match="both a Secret and a ConfigMap"):
        terraformer.outputs()
    bench.store.put(ahead | {"data": theirs["data"]})
    terraformer.destroy()
    assert bench.stored("ConfigMap", "tf-state") is None


@pytest.mark.parametrize(
    ("state", "expected"),
    [
        ('{"version": 3, "modules": [{"outputs": {"a": {"value": true}}}]}', {"a": "true"}),
        ("", "could not find"),
        ("{", "not valid JSON"),
        ('{"version": 5}', "version 2, 3 or 4"),
    ],
)
def test_outputs_of_other_states(bench, state, expected):
    bench.gardener_state(state)
    if isinstance(expected, dict):
        assert bench.new().get_state_output_variables("a") == expected
    else:
        with pytest.raises(errors.TerraformerError, match=expected):
            bench.new().get_state_output_variables("a")


@pytest.mark.parametrize("kind", ["Secret", "ConfigMap"])
def test_a_large_state_fits_and_a_foreign_write_is_not_overwritten(bench, kind):
    workspace = Workspace(bench.store, "infra", "default", bench.name, kind)
    large = json.dumps({"version": 4, "resources": ["x" * 100] * 20_000}).encode()
    first = workspace.write_state(workspace.read_state(), large)
    assert bench.stored(kind, "tf-state")
    assert workspace.read_state().content == large
    workspace.write_state(first, b'{"serial": 2}')
    with pytest.raises(errors.TerraformerError, match="Someone else changed"):
        workspace.write_state(first, b'{"serial": 3}')


def test_apply_needs_an_initialized_and_whole_workspace(bench):
    with pytest.raises(errors.TerraformerError, match="initialize_with"):
        bench.new().apply()
    assert bench.new().initialize_with(lambda workspace: None).apply() == ""
    with pytest.raises(errors.TerraformerError, match="lacks"):
        bench.new().initialize_with(Workspace.ensure_state).apply()
    assert bench.new().destroy() == ""
    assert bench.stored("Secret", "tf-state") is None


def test_a_backend_is_refused_and_a_faulty_tfvars_line_is_not_quoted(bench):
    with pytest.raises(errors.RunError, match="Remove the backend"):
        bench.new().plan({"main.tf": b'terraform {\nbackend "local" { path = "x" }\n}'})
    with pytest.raises(errors.RunError, match="Variables not allowed") as info:
        bench.new(MAIN, tfvars="cidr = hunter22\n").plan()
    assert "hunter22" not in info.value.log


@pytest.mark.parametrize(
    "path",
    ["../x.tf", "/x.tf", "a//b", "a b.tf", ".terraform/x", "terraform.d/p", "terraform.tfstate"],
)
def test_unsafe_paths_are_refused(bench, path):
    with pytest.raises(InputError) as info:
        bench.new().plan({path: b""})
    assert info.value.file == path


def test_bad_names_are_refused(bench):
    with pytest.raises(InputError, match="TF_VAR_"):
        bench.new().set_variables_environment({"LD_PRELOAD": "x"})
    with pytest.raises(InputError, match="DNS names"):
        Terraformer(bench.store, "in/fra", "default", "a", bench.runtime())
    with pytest.raises(errors.TerraformerError, match="not a plan"):
        bench.new().apply(b"text")
