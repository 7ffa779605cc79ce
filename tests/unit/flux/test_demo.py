"""The demo's Flux example, which needs no helm."""

import pytest

from diffs.api import plan_to_json
from diffs.inputs.archive import pack_files
from diffs.model.limits import DEFAULT_LIMITS
from diffs.remote.local import LocalSources
from tests.support.charts import chart, inside
from tests.support.flux import flux_object
from tests.support.needs import REPOSITORY
from tests.support.repositories import plan_edit


def files_of(side):
    top = REPOSITORY / "dashboard/demo/examples/70-flux" / side
    return {path.relative_to(top).as_posix(): path.read_text() for path in top.rglob("*.yaml")}


def test_a_variable_replaces_machines_and_a_rename_risks_a_volume():
    plan = plan_to_json(plan_edit(files_of("desired"), files_of("base"), all_roots=False))
    assert sum(rollout["machines"] for rollout in plan["rollouts"]) == 30
    assert "PersistentVolumeClaim registry/layers" in plan["risks"][0]["message"]
    assert not plan["blocked"]


@pytest.mark.usefixtures("helm")
def test_a_class_edit_reaches_the_clusters_of_an_unedited_remote_chart(tmp_path):
    url, clusters = "https://charts.example.com", "fleet/clusters/clusters.yaml"
    package = inside("web", chart(files_of("base")[clusters]))
    (tmp_path / "web-1.0.0.tgz").write_bytes(
        pack_files({n: t.encode() for n, t in package.items()})
    )
    source = {"chart": "web", "sourceRef": {"kind": "HelmRepository", "name": "charts"}}
    objects = (
        flux_object("HelmRepository", "charts", url=url),
        flux_object("HelmRelease", "web", chart={"spec": source}),
    )
    settings = "clusters/management/settings.yaml"
    old = files_of("base") | {clusters: "---\n".join(objects)}
    new = old | {settings: files_of("desired")[settings]}
    plan = plan_edit(new, old, sources=(LocalSources([f"{url}={tmp_path}"], DEFAULT_LIMITS),))
    assert sum(rollout["machines"] for rollout in plan_to_json(plan)["rollouts"]) == 30
    without_chart = plan_edit(new, old).diagnostics
    assert any("HelmRelease web could not be rendered" in note.message for note in without_chart)
