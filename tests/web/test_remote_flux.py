"""A Flux repository whose sources are in a real Gitea, through a job and the gate."""

import json

import pytest
import yaml

from dashboard.cli import gate, plan, submit
from dashboard.plans.models import Plan
from diffs.inputs.archive import pack_files
from tests.support.commands import commands_of
from tests.support.gitea import FLUX_LAYER
from tests.support.remotes import chart, config_map, own_settings
from tests.support.repositories import commit, flux_kustomization, git
from tests.support.team import Member

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures(own_settings.__name__)]


def flux(kind, name, **spec):
    groups = {"HelmRelease": "helm.toolkit.fluxcd.io/v2"}
    groups["Kustomization"] = "kustomize.toolkit.fluxcd.io/v1"
    return {
        "apiVersion": groups.get(kind, "source.toolkit.fluxcd.io/v1"),
        "kind": kind,
        "metadata": {"name": name, "namespace": "flux-system"},
        "spec": {"interval": "1h", **spec},
    }


def repository(account, git_url, version):
    def named(kind, name):
        return {"kind": kind, "name": name}

    def oci(name):
        url = f"{account.registry_url}/{name}"
        return flux("OCIRepository", name, url=url, insecure=True, ref={"tag": version})

    web = {"chart": "web", "version": version, "sourceRef": named("HelmRepository", "charts")}
    applying = {"prune": True, "targetNamespace": "shop"}
    objects = [
        flux("HelmRepository", "charts", url=account.charts_url),
        flux("HelmRelease", "web", chart={"spec": web}),
        oci("db"),
        flux("HelmRelease", "db", chartRef=named("OCIRepository", "db")),
        oci("files"),
        flux("Kustomization", "files", sourceRef=named("OCIRepository", "files"), **applying),
        flux("GitRepository", "team", url=git_url, ref={"tag": version}),
        flux("Kustomization", "team", sourceRef=named("GitRepository", "team"), **applying),
    ]
    return {
        "clusters/prod/sync.yaml": flux_kustomization("flux-system", "./clusters/prod"),
        "clusters/prod/apps.yaml": yaml.safe_dump_all(objects),
    }


def test_a_job_and_the_command_line_fetch_the_same(gitea, tmp_path, settings, monkeypatch):
    account, versions, checkout = gitea.account(), ("1.0.0", "1.1.0"), tmp_path / "checkout"
    for version in versions:
        account.publish_chart(chart("web", version))
        account.publish_artifact("db", version, chart("db", version))
        layer = pack_files({"a.yaml": config_map("files", version).encode()})
        account.publish_artifact("files", version, layer, FLUX_LAYER)
        commit(tmp_path / "team", {"a.yaml": config_map("team", version)})
        git(tmp_path / "team", "tag", version)
    git_url = account.push(tmp_path / "team", "team")
    for version in versions:
        commit(checkout, repository(account, git_url, version))

    settings.FETCH_HOSTS = [gitea.host]
    monkeypatch.chdir(checkout)
    root, run = Member("root", "admin"), commands_of(Member("ann", "planner"), monkeypatch)
    line = f"-f . --target {root.add_target(required_approvals=1)}"

    assert run(submit, f"{line} --base-ref HEAD~1").exit_code == 1
    made = Plan.objects.get()
    document = json.loads(b"".join(root.get(f"/plans/{made.pk}/export")))
    assert document == json.loads(run(plan, "-f . --base-ref HEAD~1 -o json --fetch").stdout)
    updated = made.changes.filter(kind="ConfigMap", action="update")
    assert sorted(change.name for change in updated) == ["db", "files", "team", "web"]
    assert len(document["sources"]) == 8

    root.review(made)
    assert run(gate, line).exit_code == 0
    account.api("DELETE", f"/packages/{account.name}/helm/web/1.1.0")
    account.publish_chart(chart("web", "1.1.0", "published again"))
    assert "has other content now" in run(gate, f"{line} --fetch").stdout
