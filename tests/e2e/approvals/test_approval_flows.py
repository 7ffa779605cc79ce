"""A real server, worker, browser, identity provider and kube-apiserver."""

import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path
from threading import Event

import httpx
import psycopg
import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, loaded
from tests.support.faults import descendants
from tests.support.live import Site, config_map, deployment
from tests.support.loopback import proxying
from tests.support.needs import free_port, wait_for
from tests.support.server import Server, finished, submit


@pytest.fixture(scope="module")
def provider():
    port = free_port()
    command = [Path(sys.executable).with_name("oidc-provider-mock"), "--port", str(port)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60)

    def is_up():
        with suppress(httpx.TransportError):
            return client.get("/.well-known/openid-configuration").is_success

    try:
        wait_for(is_up, "the identity provider")
        yield client
    finally:
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def server(tmp_path_factory, provider):
    variables = {
        "JOB_LEASE_SECONDS": 15,
        "OIDC_ISSUER": provider.base_url,
        "OIDC_CLIENT_ID": "topoplan",
        "OIDC_CLIENT_SECRET": "client-secret",
        "OIDC_VIEWER_GROUPS": "staff",
        "OIDC_APPROVER_GROUPS": "change board, sre",
    }
    server = Server(tmp_path_factory.mktemp("approvals"), **variables)
    server.environment["TOPOPLAN_PUBLIC_URL"] = server.url
    with server:
        yield server


@pytest.fixture(scope="module")
def admin(server):
    return server.api("root", "admin")


@pytest.fixture(scope="module")
def author(server):
    return server.api("ann", "planner")


def approve(api, plan_id):
    body = {"decision": "approve", "digest": finished(api, plan_id)["digest"]}
    api.post(f"/plans/{plan_id}/reviews", json=body).raise_for_status()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_from_upload_through_a_second_users_approval_to_the_cluster(
    server, admin, author, api_server, new_page
):
    site = Site(api_server)
    site.apply(deployment("web"))
    desired = deployment("web", image="example.com/web:2")
    desired["metadata"]["namespace"] = site.namespace

    root = new_page()
    root.goto(admin.post("/users/root/login-link").json()["url"] + "?next=/targets/new")
    loaded(root.get_by_label("Name", exact=True)).fill("prod")
    root.get_by_role("radio", name="Kubeconfig").check()
    root.get_by_role("textbox", name="Kubeconfig").fill(api_server.kubeconfig().read_text())
    assert_accessible(root)
    button(root, "Add target").click()
    loaded(button(root, "Test connection")).click()
    expect(root.get_by_role("status")).to_contain_text("Connected to Kubernetes")

    ann = new_page()
    ann.goto(server.login_link("ann") + "?next=/plans/new")
    loaded(ann.get_by_label("Title")).fill("Release web 2")
    ann.get_by_label("Target", exact=True).select_option("prod")
    upload = {"name": "web.json", "mimeType": "text/plain", "buffer": json.dumps(desired).encode()}
    ann.locator("input[name=desired][multiple]").set_input_files(upload)
    button(ann, "Make the plan").click()
    expect(ann.locator("#review")).to_contain_text("Nobody can review their own plan")
    expect(button(ann, "Apply to prod")).to_have_count(0)

    root.goto(f"{server.url}/reviews")
    root.get_by_role("link", name="Release web 2").click()
    loaded(root.get_by_text("Comment on this change")).click()
    root.locator(".thread textarea").fill("Is <b>2</b> tested?")
    root.locator(".thread").get_by_role("button").click()
    expect(root.locator(".thread .said")).to_have_text("Is <b>2</b> tested?")
    button(root, "Reject").click()
    expect(root.locator("#review")).to_contain_text("Give a reason to reject")
    assert_accessible(root)
    button(root, "Approve").click()
    expect(root.locator("#review")).to_contain_text("root approved")

    ann.reload()
    ann.once("dialog", lambda dialog: dialog.accept())
    button(ann, "Apply to prod").click()
    expect(ann.locator("#apply table")).to_contain_text("As planned")
    assert site.get(desired)["spec"]["template"]["spec"]["containers"][0]["image"].endswith(":2")
    assert_accessible(ann)
    ann.get_by_role("link", name="Change record").click()
    expect(ann.locator(".record")).to_contain_text("apply.done")
    assert_accessible(ann)


@pytest.fixture
def sign_in(server, provider):
    def sign_in(subject, **claims):
        provider.put(f"/users/{subject}", json=claims).raise_for_status()
        # As behind a proxy that rewrites Host. The provider must still be given the public URL.
        headers = {"Host": "localhost"}
        browser = httpx.Client(base_url=server.url, headers=headers, trust_env=False, timeout=120)
        authorize = browser.get("/login/oidc?next=/account").headers["Location"]
        assert "code_challenge=" in authorize
        callback = provider.post(authorize, data={"sub": subject}).headers["Location"]
        assert callback.startswith(f"{server.url}/login/oidc/callback?")
        assert httpx.get(callback, trust_env=False, timeout=120).status_code == 403
        return browser, browser.get(callback, follow_redirects=True)

    return sign_in


@pytest.mark.parametrize("overage", [{"_claim_names": {"groups": "src1"}}, {"hasgroups": True}])
def test_a_groups_overage_refuses_the_sign_in_and_demotes_nobody(sign_in, overage):
    session, _ = sign_in("id-3", preferred_username="eve", groups=["change board"])
    for subject in ("id-3", "id-4"):
        _, page = sign_in(subject, **overage)
        assert (page.status_code, "did not send your groups" in page.text) == (403, True)
    assert "Approver" in session.get("/account").text


def test_single_sign_on_maps_groups_to_roles(admin, author, sign_in):
    admin.post("/groups", json={"name": "sre"})
    # The name belongs to a local user, whose account must not be handed over.
    session, page = sign_in("id-1", preferred_username="ann", groups=["staff", "sre", "other"])
    assert "<h1>ann-2</h1>" in page.text
    assert "Approver · sre" in page.text
    _, page = sign_in("id-1", preferred_username="renamed", groups="staff")
    assert "<h1>ann-2</h1>" in page.text
    assert "Viewer · in no group" in page.text
    for subject in ("id-1", "id-2"):
        assert "no access here" in sign_in(subject, groups=["other"])[1].text
    assert session.get("/account").status_code == 302
    assert "Continue with single sign-on" in session.get("/login").text


def test_a_worker_killed_mid_apply_leaves_an_exact_journal_and_is_not_retried(
    server, admin, author, api_server
):
    site, writes, killed = Site(api_server), [], Event()

    def hold_the_second_answer(request, forward):
        answer = forward(request)
        if request.is_write:
            writes.append(request.path)
            if len(writes) == 2:
                killed.wait(240)
        return answer

    with proxying(api_server, hold_the_second_answer) as kubeconfig:
        admin.post("/targets", json={"name": "fragile", "kubeconfig": kubeconfig})
        objects = json.dumps([config_map(name, mode="new") for name in "abc"])
        plan = submit(author, objects, target="fragile", namespace=site.namespace)
        approve(admin, plan)
        assert author.post(f"/plans/{plan}/apply").status_code == 202
        wait_for(lambda: len(writes) == 2, "the second write")
        kill_workers(server)
        killed.set()

        def ended():
            apply = author.get(f"/plans/{plan}/apply").json()
            return apply["status"] != "running" and apply

        apply = wait_for(ended, "the lease to run out")
        assert apply["status"] == "failed"
        assert [step["state"] for step in apply["journal"]] == ["written", "unknown", "skipped"]

        # The lock is free, and only what a person starts is run.
        assert author.post(f"/plans/{plan}/apply").status_code == 202
        wait_for(lambda: (ended() or {}).get("status") == "stale", "the second attempt")
        assert len(writes) == 2


def kill_workers(server):
    """With SIGKILL, and only among the processes of this server."""
    family = ",".join(map(str, descendants(server.process.pid)))
    listed = subprocess.run(["ps", "-ww", "-o", "pid=,args=", "-p", family], capture_output=True)
    workers = [int(row.split()[0]) for row in listed.stdout.splitlines() if b"celery" in row]
    assert workers
    for pid in workers:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def test_a_pipeline_submits_and_then_gates(server, admin, tmp_path):
    admin.post("/targets", json={"name": "gitops"})
    for folder, resource in (("base", "app.json"), ("overlay", "../base")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "kustomization.yaml").write_text(f"resources: [{resource}]")
    manifest = tmp_path / "base" / "app.json"
    manifest.write_text(json.dumps(config_map("app", mode="new")))

    def run(command, target="gitops"):
        arguments = ["-f", tmp_path / "overlay", "--target", target, "--url", server.url]
        return server.run(command, *arguments, token=server.token("ann", "planner"))

    plan = re.search(r"/plans/(\d+)", run("submit").stdout)[1]
    assert run("gate").returncode == 1
    approve(admin, plan)
    passed = run("gate")
    assert (passed.returncode, passed.stdout[:28]) == (0, "Approved for gitops by root.")
    assert run("gate", target="absent").returncode == 2
    manifest.write_text(json.dumps(config_map("app", mode="sneaked-in")))
    assert run("gate").returncode == 1


def test_audit_verify_finds_an_edited_row(server, admin):
    def set_subject(expression):
        url = server.environment.get("TOPOPLAN_DATABASE_URL")
        file = server.data_dir / "topoplan.sqlite3"
        with closing(psycopg.connect(url) if url else sqlite3.connect(file, 60)) as database:
            database.execute(f"UPDATE audit_entry SET subject = {expression} WHERE seq = 2")
            database.commit()

    set_subject("'x' || subject")
    broken = server.run("audit", "verify")
    set_subject("substr(subject, 2)")
    assert (broken.returncode, "Entry 2 was edited" in broken.stdout) == (1, True)
    intact = server.run("audit", "verify")
    assert (intact.returncode, "intact" in intact.stdout) == (0, True)
