"""Argo CD's clusters, read from a real API server."""

import json

from tests.support.argo_cd import URL, app_spec, application_set, cluster_secret
from tests.support.repositories import commit, run, settings, write


def definition(kind):
    plural, schema = (
        f"{kind.lower()}s",
        {"type": "object", "x-kubernetes-preserve-unknown-fields": True},
    )
    version = {
        "name": "v1alpha1",
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": schema},
    }
    names = {"kind": kind, "plural": plural}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.argoproj.io"},
        "spec": {
            "group": "argoproj.io",
            "scope": "Namespaced",
            "names": names,
            "versions": [version],
        },
    }


def test_a_live_cluster_supplies_the_clusters_and_is_the_baseline_of_its_own(api_server, tmp_path):
    for kind in ("Application", "ApplicationSet"):
        api_server.kubectl("apply", "-f", "-", stdin=json.dumps(definition(kind)))
        api_server.kubectl(
            "wait", "--for=condition=Established", f"crd/{kind.lower()}s.argoproj.io"
        )
    policy = {"syncOptions": ["CreateNamespace=true"]}
    spec = app_spec("shop", "argo-shop", destination={"server": "{{server}}"}, syncPolicy=policy)
    fleet = application_set([{"clusters": {}}], "shop-{{name}}", spec)
    api_server.kubectl("create", "namespace", "argocd")
    for text in (cluster_secret("paris"), fleet):
        api_server.kubectl("apply", "-f", "-", stdin=text)
    commit(tmp_path, {"boot/set.yaml": fleet, "shop/a.yaml": settings(size="1")})
    write(tmp_path, {"shop/a.yaml": settings(size="2")})
    arguments = "plan", "-f", ".", "--base-ref", "HEAD", "--live", "--repo-url", URL, "-o", "json"
    done = run(tmp_path, *arguments, KUBECONFIG=str(api_server.kubeconfig()))
    assert (done.returncode, "made-up-token" in done.stdout + done.stderr) == (1, False), (
        done.stderr
    )
    plan = json.loads(done.stdout)
    assert plan["basis"]["baseline"] == "live"
    assert {
        c["address"]: c["action"]
        for c in plan["changes"]
        if c["kind"] in ("ConfigMap", "Namespace")
    } == {
        "in-cluster::Namespace/argo-shop": "create",
        "in-cluster::ConfigMap/argo-shop/settings": "create",
        "paris::ConfigMap/argo-shop/settings": "update",
    }
