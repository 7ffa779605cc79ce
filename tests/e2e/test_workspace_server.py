"""Terraform behind a running server: its own worker, `topoplan submit`, and a stop in mid-apply."""

from contextlib import ExitStack

from tests.support.needs import program, wait_for
from tests.support.server import Server
from tests.support.workspaces import Kept, journal, then_run


def test_a_server_that_stops_in_mid_apply_saves_the_state(api_server, tmp_path):
    kept, module, started = Kept(api_server), tmp_path / "infra", tmp_path / "started"
    (module / ".terraform").mkdir(parents=True)
    (module / ".terraform" / "terraform.tfstate").write_text("{}")
    (module / "main.tf").write_text(then_run(f"touch {started}; exec sleep 300"))
    variables = {"TERRAFORM": "true", "TERRAFORM_GROUPS": "infra", "WORKER_CONCURRENCY": 1}
    server = Server(tmp_path, TERRAFORM_PROGRAM=program("tofu"), SHUTDOWN_SECONDS=1, **variables)
    with server, server.api("ann", "admin") as api:
        api.post("/groups", json={"name": "infra"}).raise_for_status()
        api.patch("/users/ann", json={"groups": ["infra"]}).raise_for_status()
        target = {"name": "prod", "required_approvals": 0, **kept.settings}
        api.post("/targets", json=target).raise_for_status()
        submit = ["submit", "--url", server.url, "--target", "prod", "--terraform", module]
        done = server.run(*submit, token=server.token("ann", "admin"))
        assert (done.returncode, "create 5" in done.stdout) == (1, True), done.stderr
        api.post("/plans/1/apply").raise_for_status()
        wait_for(started.exists, "the provisioner")

    assert (kept.resources(), kept.is_locked()) == (["network", "second"], False)
    assert not list(server.temp_dir.glob("topoplan-*"))
    server.environment["TOPOPLAN_TERRAFORM"] = "false"
    with ExitStack() as stack:
        stack.callback(server.start("web").stop)
        api = stack.enter_context(server.api("ann", "admin"))
        apply = api.get("/plans/1/apply").json()
        assert (apply["status"], "was interrupted" in apply["message"]) == ("failed", True)
        assert list(journal(apply).values()) == ["written", "unknown"]
        submit[-2] = "-f"
        refused = server.run(*submit, token=server.token("ann", "admin"))
        assert (refused.returncode, "TOPOPLAN_TERRAFORM" in refused.stderr) == (2, True)
