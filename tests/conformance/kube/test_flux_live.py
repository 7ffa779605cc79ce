"""A Flux repository against a real API server, and against the snapshot that is taken of it."""

import json
from unittest.mock import patch

from diffs.api import BuildOptions, LiveCluster, PlanInputs, build_sides
from diffs.applying.execution import Execution
from diffs.kube.writer import WriteError
from tests.support.charts import chart, config_map, inside
from tests.support.flux import OWN, flux_object
from tests.support.live import Approved, Site
from tests.support.needs import program
from tests.support.repositories import flux_kustomization, run, settings, upload, write

TOKEN = "plum-ladder-4471-otter"


def open_definition(group, version, kind):
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    served = {"name": version, "served": True, "storage": True}
    plural = f"{kind.lower()}s"
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [served | {"schema": {"openAPIV3Schema": schema}}],
        },
    }


def test_a_variable_that_only_the_cluster_has_is_used_and_hidden(api_server, tmp_path):
    site = Site(api_server)
    namespace = site.namespace
    site.install(
        open_definition("kustomize.toolkit.fluxcd.io", "v1", "Kustomization"),
        open_definition("helm.toolkit.fluxcd.io", "v2", "HelmRelease"),
    )
    site.kubectl("create", "secret", "generic", "vars", f"--from-literal=WORD={TOKEN}")
    source = OWN | {"namespace": "flux-system"}
    variables = {"substituteFrom": [{"kind": "Secret", "name": "vars"}]}
    pointer = flux_kustomization(
        "apps", "apps", sourceRef=source, targetNamespace=namespace, postBuild=variables
    ).replace("namespace: flux-system}", f"namespace: {namespace}}}")
    release = flux_object("HelmRelease", "web", chart={"spec": {"chart": "c", "sourceRef": source}})
    status = f"status: {{inventory: {{entries: [{{id: {namespace}_gone__ConfigMap, v: v1}}]}}}}"
    api_server.kubectl("apply", "--server-side", "-f", "-", stdin=pointer + status)
    site.kubectl("create", "configmap", "gone")
    labels = (f"kustomize.toolkit.fluxcd.io/{a}" for a in ("name=apps", f"namespace={namespace}"))
    site.kubectl("label", "configmap", "gone", *labels)
    deployed = release.replace("namespace: flux-system}", f"namespace: {namespace}}}")
    site.kubectl("apply", "-f", "-", stdin=f"{deployed}status: {{lastAttemptedRevision: 1.0.0+ab}}")
    stored = settings("site", word=TOKEN, size="1")
    site.kubectl(
        "apply", "--server-side", "--field-manager=kustomize-controller", "-f", "-", stdin=stored
    )
    files = {"cluster/apps.yaml": pointer, "apps/web.yaml": release}
    files["apps/site.yaml"] = settings("site", word="${WORD}", size="2")
    write(tmp_path, files | inside("c", chart(config_map(version=".Chart.Version"))))

    def printed(*arguments):
        done = run(tmp_path, *arguments, "-f", "cluster", TOPOPLAN_HELM=program("helm"))
        assert done.returncode in (0, 1), done.stderr
        return done.stdout

    live = "--kubeconfig", api_server.kubeconfig()
    (tmp_path / "saved.txt").write_text(printed("snapshot", *live))
    for baseline in (live, ("--current", "saved.txt")):
        plan = json.loads(printed("plan", *baseline, "-o", "json"))
        assert TOKEN not in str(plan)
        changes = {change["name"]: change for change in plan["changes"]}
        assert [field["path"] for field in changes["site"]["fields"]] == ["data.size"]
        assert changes["settings"]["after"]["data"] == {"version": "1.0.0+ab"}
        assert changes["settings"]["applied_by"].endswith(f"/{namespace}/web")
        assert changes["gone"]["action"] == "delete"
        assert not plan["blocked"]


def test_an_apply_hides_known_secrets_although_the_plan_has_other_clusters(api_server):
    site = Site(api_server)
    site.install(open_definition("kustomize.toolkit.fluxcd.io", "v1", "Kustomization"))
    source, elsewhere = OWN | {"namespace": "flux-system"}, {"secretRef": {"name": "edge"}}
    pointer = flux_kustomization("edge", "src", sourceRef=source, kubeConfig=elsewhere)
    pointer = pointer.replace("namespace: flux-system}", f"namespace: {site.namespace}}}")
    files = {"cluster/edge.yaml": pointer, "cluster/own.yaml": settings(), "src/a.yaml": settings()}
    cluster = LiveCluster(site.connect())
    options = BuildOptions(roots=("cluster",), namespace=site.namespace, stored=cluster)
    desired, base = build_sides(upload(files), upload(files | {"src/a.yaml": ""}), options)
    desired.secrets.add(TOKEN)  # As a chart's values give one.
    assert len(desired.scopes) == 2

    def refuse(*_):
        raise WriteError(f"The webhook did not like {TOKEN}.")

    approved = Approved(site, PlanInputs(desired, base, cluster=cluster))
    with patch.object(Execution, "perform", refuse):
        result = approved.apply()
    assert "did not like (sensitive)" in result.message
    assert TOKEN not in str(approved.journal)
