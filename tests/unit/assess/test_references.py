"""References by name: what an edit breaks, and the harmless neighbours of each case."""

import json
import pickle
import random
from pathlib import Path

import pytest
from click.testing import CliRunner

from dashboard import demo
from dashboard.cli import topoplan
from diffs.api import plan_to_json, render_html
from diffs.assess.narrowing import only_clusters
from diffs.assess.references.table import REFERRERS
from diffs.assess.summarise import summarise
from diffs.model.values import as_map
from diffs.planning.planner import Planner
from diffs.report.document import dump, plan_from_json
from diffs.report.grouping import group_changes
from diffs.report.html.links import WithinFile
from diffs.report.html.overview import later_items
from diffs.report.sections import sections
from tests.support import compositions as xp
from tests.support.consequences import (
    RBAC,
    annotated,
    autoscaler,
    budget,
    found,
    service,
    web,
    with_spec,
)
from tests.support.objects import config_map, named, random_value, secret
from tests.support.plans import inputs_of, plan_of

BROKEN, DOUBTFUL = ["high reference-broken"], ["medium reference-broken"]
GATEWAY = "gateway.networking.k8s.io/v1"
SETTINGS, CREDENTIALS = config_map(mode="a", size="1"), secret(user="u", token="t0ps3cr3t-v4lu3")


def reading(kind="configMap", name="settings", key="mode", **rest):
    source = {f"{kind}KeyRef": {"name": name, "key": key, **rest}}
    return web(env=[{"name": "A", "valueFrom": source}])


def mounting(mount=None, **volume):
    mounts = [{"name": "v", "mountPath": "/v", **(mount or {})}]
    return web(pod={"volumes": [{"name": "v", **volume}]}, volumeMounts=mounts)


def ingress(name="web", tls=None, port=None):
    backend = {"service": {"name": name, "port": port or {"number": 80}}}
    spec = {"defaultBackend": backend, **({"tls": [{"secretName": tls}]} if tls else {})}
    return named("networking.k8s.io/v1", "Ingress", "site", spec=spec)


def webhook(policy="Fail"):
    hook = {"name": "a.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"]}
    hook["clientConfig"] = {"service": {"name": "web", "namespace": "default", "port": 80}}
    kind, hooks = "ValidatingWebhookConfiguration", [hook | {"failurePolicy": policy}]
    return named("admissionregistration.k8s.io/v1", kind, "check", webhooks=hooks)


def binding(kind):
    role = {"apiGroup": RBAC, "kind": kind, "name": "reader"}
    subjects = [{"kind": "ServiceAccount", "name": "runner", "namespace": "default"}]
    return named(f"{RBAC}/v1", "RoleBinding", "read", roleRef=role, subjects=subjects)


def batch(kind, workload):
    template = workload["spec"]["template"]
    spec = {"template": template | {"spec": template["spec"] | {"restartPolicy": "Never"}}}
    if kind == "CronJob":
        spec = {"schedule": "0 2 * * *", "jobTemplate": {"spec": spec}}
    return named("batch/v1", kind, "run", spec=spec)


def external_secret(*keys, **target):
    spec = {"target": {"name": "credentials", **target}, "data": [{"secretKey": k} for k in keys]}
    return named("external-secrets.io/v1", "ExternalSecret", "sync", spec=spec)


def encoded(*keys):
    return named("v1", "Secret", "credentials", data=dict.fromkeys(keys, "YQ=="))


def claim(**spec):
    size = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return named("v1", "PersistentVolumeClaim", "data", spec=size | spec)


def route(**spec):
    return named(GATEWAY, "HTTPRoute", "site", spec=spec)


def gateway(listener):
    return named(GATEWAY, "Gateway", "edge", spec={"listeners": [{"name": listener}]})


def mesh(host):
    http = [{"route": [{"destination": {"host": host}}]}]
    return named("networking.istio.io/v1", "VirtualService", "site", spec={"http": http})


def elsewhere(body):
    return body | {"metadata": body["metadata"] | {"namespace": "other"}}


def grant(called="routes", **to):
    spec = {
        "from": [
            {"group": GATEWAY.removesuffix("/v1"), "kind": "HTTPRoute", "namespace": "default"}
        ],
        "to": [{"group": "", "kind": "Service", **to}],
    }
    return elsewhere(named(f"{GATEWAY}beta1", "ReferenceGrant", called, spec=spec))


def running_as(name):
    return [named("v1", "ServiceAccount", name), web(pod={"serviceAccountName": name})]


NGINX, KEDA = "nginx.ingress.kubernetes.io", "keda.sh/v1alpha1"
ISSUER = named("cert-manager.io/v1", "ClusterIssuer", "ca")
SIGN_IN = {"kind": "ClusterTriggerAuthentication", "name": "queue"}
FOREIGN = route(rules=[{"backendRefs": [{"name": "web", "namespace": "other", "port": 80}]}])
METRICS = named("apiregistration.k8s.io/v1", "APIService", "v1.example.com") | {
    "spec": {"group": "example.com", "version": "v1", "groupPriorityMinimum": 1}
    | {"versionPriority": 1, "service": {"name": "web", "namespace": "default"}}
}
WORKER = binding("Role") | {"subjects": [{"kind": "ServiceAccount", "name": "worker"}]}
ACCOUNT, TOKEN = named("v1", "ServiceAccount", "runner"), reading("secret", "credentials", "token")
FAST = named("storage.k8s.io/v1", "StorageClass", "fast", provisioner="example.com/disk")
SOURCE = named("source.toolkit.fluxcd.io/v1", "HelmRepository", "charts", spec={"url": "oci://x"})
CHART = {"spec": {"chart": "db", "sourceRef": {"kind": "HelmRepository", "name": "charts"}}}


@pytest.mark.parametrize(
    ("referrer", "target"),
    [
        (reading(), SETTINGS),
        (TOKEN, CREDENTIALS),
        (batch("CronJob", TOKEN), CREDENTIALS),
        (web(envFrom=[{"configMapRef": {"name": "settings"}}]), SETTINGS),
        (mounting(secret={"secretName": "credentials"}), CREDENTIALS),
        (mounting({"subPath": "mode"}, configMap={"name": "settings"}), SETTINGS),
        (mounting(projected={"sources": [{"secret": {"name": "credentials"}}]}), CREDENTIALS),
        (mounting(persistentVolumeClaim={"claimName": "data"}), claim()),
        (web(pod={"imagePullSecrets": [{"name": "credentials"}]}), CREDENTIALS),
        (web(pod={"serviceAccountName": "runner"}), ACCOUNT),
        (
            web(pod={"priorityClassName": "top"}),
            named("scheduling.k8s.io/v1", "PriorityClass", "top", value=9),
        ),
        (claim(storageClassName="fast"), FAST),
        (binding("Role"), named(f"{RBAC}/v1", "Role", "reader")),
        (binding("ClusterRole"), named(f"{RBAC}/v1", "ClusterRole", "reader")),
        (ingress(), service()),
        (ingress(tls="credentials"), CREDENTIALS),
        (route(rules=[{"backendRefs": [{"name": "web", "port": 80}]}]), service()),
        (route(parentRefs=[{"name": "edge"}]), gateway("https")),
        (autoscaler(), web()),
        (webhook(), service()),
        (annotated(ingress(), **{f"{NGINX}/auth-secret": "default/credentials"}), CREDENTIALS),
        (annotated(ingress(), **{"cert-manager.io/cluster-issuer": "ca"}), ISSUER),
        (mesh("web"), service()),
        (mesh("web.default.svc.cluster.local"), service()),
        (named(KEDA, "ScaledJob", "run", spec={"jobTargetRef": TOKEN["spec"]}), CREDENTIALS),
        (named("serving.knative.dev/v1", "Service", "web", spec=TOKEN["spec"]), CREDENTIALS),
        (
            named(KEDA, "ScaledObject", "web", spec={"triggers": [{"authenticationRef": SIGN_IN}]}),
            named(KEDA, SIGN_IN["kind"], SIGN_IN["name"]),
        ),
        (FOREIGN, grant()),
        (TOKEN, external_secret("token")),
        (named("helm.toolkit.fluxcd.io/v2", "HelmRelease", "db", spec={"chart": CHART}), SOURCE),
    ],
)
def test_deleting_a_target_breaks_its_referrer_unless_that_goes_too(referrer, target):
    plan = plan_of([referrer], [referrer, target])
    (risk,) = (risk for risk in plan.risks if risk.rule == "reference-broken")
    assert risk.level == "high"
    assert all(body["kind"] in risk.message for body in (referrer, target))
    assert [(cause.file, cause.old_version) for cause in risk.because] == [("base.yaml", True)]
    assert "breaks 1 reference" in plan.headline
    assert not plan_of([config_map("other")], [referrer, target]).consequences
    assert not plan_of([referrer], [config_map("other")]).consequences


@pytest.mark.parametrize(
    ("kept", "old", "new", "expected"),
    [
        # Keys, ports and listeners.
        ([reading()], [SETTINGS], [config_map(size="1")], BROKEN),
        ([reading()], [SETTINGS], [config_map()], BROKEN),
        ([reading()], [SETTINGS], [config_map(mode="a")], []),
        ([reading(optional=True)], [SETTINGS], [config_map(size="1")], []),
        ([reading(key="never")], [SETTINGS], [config_map(size="1")], []),
        ([TOKEN], [encoded("token", "user")], [encoded("user")], BROKEN),
        (
            [mounting({"subPath": "mode"}, configMap={"name": "settings"})],
            [SETTINGS],
            [config_map(size="1")],
            BROKEN,
        ),
        (
            [mounting(configMap={"name": "settings", "items": [{"key": "mode", "path": "m"}]})],
            [SETTINGS],
            [config_map(size="1")],
            BROKEN,
        ),
        ([mounting(configMap={"name": "settings"})], [SETTINGS], [config_map(size="1")], []),
        ([ingress()], [service()], [service(port=81)], BROKEN),
        ([ingress(port={"name": "main"})], [service()], [service(port=81)], []),
        (
            [route(parentRefs=[{"name": "edge", "sectionName": "a"}])],
            [gateway("a")],
            [gateway("b")],
            BROKEN,
        ),
        ([METRICS], [service(port=443)], [service(port=8443)], BROKEN),
        ([mesh("web.example.com")], [service()], [], []),
        ([route(rules=[{"backendRefs": [{"name": "web", "weight": 0}]}])], [service()], [], []),
        # Grants and bindings.
        ([FOREIGN], [grant()], [grant(name="api")], BROKEN),
        ([FOREIGN], [grant()], [grant(name="web")], []),
        ([FOREIGN], [grant()], [grant("renamed")], []),
        ([binding("Role")], running_as("runner"), running_as("worker"), BROKEN),
        (
            [],
            [binding("Role"), *running_as("runner")],
            [WORKER, *running_as("worker")],
            ["high rbac-widened"],
        ),
        # The referrer is edited.
        ([SETTINGS], [reading(key="never", optional=True)], [reading(key="never")], BROKEN),
        ([SETTINGS], [reading()], [elsewhere(reading())], DOUBTFUL),
        ([], [SETTINGS, reading()], [elsewhere(SETTINGS), elsewhere(reading())], []),
        (
            [web()],
            [service()],
            [with_spec(service(), selector=None)],
            ["high service-without-pods"],
        ),
        ([SETTINGS], [reading()], [reading(key="mdoe")], BROKEN),
        ([SETTINGS], [], [reading(key="mdoe")], BROKEN),
        ([config_map()], [], [reading()], []),
        ([service()], [ingress()], [ingress(port={"number": 81})], BROKEN),
        ([service()], [ingress()], [ingress("wbe")], DOUBTFUL),
        ([service()], [ingress()], [ingress("deployed-elsewhere")], []),
        ([], [SETTINGS, reading()], [config_map("other", mode="a"), reading(name="other")], []),
        ([], [SETTINGS], [reading()], BROKEN),
        # Something else provides the target.
        ([TOKEN], [CREDENTIALS], [external_secret("token")], []),
        ([TOKEN], [CREDENTIALS], [external_secret("user")], BROKEN),
        ([TOKEN], [external_secret("token", "user")], [external_secret("user")], BROKEN),
        ([TOKEN], [external_secret("token", creationPolicy="Orphan")], [], []),
        ([TOKEN], [CREDENTIALS], [named("example.com/v1", "VaultItem", "credentials")], DOUBTFUL),
        (
            [annotated(ingress(tls="credentials"), **{"cert-manager.io/issuer": "a"})],
            [CREDENTIALS],
            [],
            [],
        ),
        (
            [web(pod={"serviceAccountName": "default"})],
            [named("v1", "ServiceAccount", "default")],
            [],
            [],
        ),
        # The referrer does not run, or gets by.
        ([with_spec(reading(), replicas=0)], [SETTINGS], [], DOUBTFUL),
        ([batch("Job", reading())], [SETTINGS], [], DOUBTFUL),
        ([annotated(batch("Job", reading()), **{"helm.sh/hook": "test"})], [SETTINGS], [], []),
        ([webhook("Ignore")], [service()], [], DOUBTFUL),
        ([claim(storageClassName="fast", volumeName="bound")], [FAST], [], DOUBTFUL),
        ([binding("Role")], [ACCOUNT, named(f"{RBAC}/v1", "Role", "reader")], [], []),
        (
            [reading()],
            [SETTINGS | {"metadata": {"name": "settings", "namespace": "other"}}],
            [],
            [],
        ),
        ([reading()], [annotated(SETTINGS, **{"helm.sh/resource-policy": "keep"})], [], []),
    ],
)
def test_only_what_the_edit_breaks_is_reported(kept, old, new, expected):
    assert found([*kept, *old], [*kept, *new]) == expected


def test_a_referrer_in_the_snapshot_counts_but_its_pods_do_not():
    pod = named("v1", "Pod", "web-1", spec=reading()["spec"]["template"]["spec"])
    pod["metadata"]["ownerReferences"] = [{"kind": "ReplicaSet", "name": "web"}]
    plan = plan_of([config_map("other")], [SETTINGS], [SETTINGS, reading(), pod])
    assert [c.referrers for c in plan.consequences] == [("Deployment.apps/default/web",)]


def test_a_generated_secret_that_one_user_still_names_keeps_its_hash_hidden():
    old, new = (secret(f"db-{suffix}", token=suffix * 2) for suffix in ("2456789bcd", "fghkmt2456"))
    stale = reading("secret", "db-2456789bcd", "token")
    plan = plan_of([new, stale], [old, stale])
    assert plan.risks[0].message.startswith("Renames Secret default/db-(old hash), which")
    assert b"2456789bcd" not in dump(plan)


def test_a_secret_value_in_a_finding_is_hidden():
    key = CREDENTIALS["stringData"]["token"]
    plan = plan_of([CREDENTIALS, SETTINGS, reading(key=key)], [CREDENTIALS, SETTINGS, reading()])
    assert plan.consequences
    assert key.encode() not in dump(plan)


def write_overlays(folder, **overlays):
    for name, objects in overlays.items():
        (folder / name).mkdir(parents=True)
        (folder / name / "kustomization.yaml").write_text("resources: [all.yaml]")
        (folder / name / "all.yaml").write_text("\n---\n".join(map(json.dumps, objects)))
    return folder


def plan_repository(new, old):
    result = CliRunner().invoke(
        topoplan, ["plan", "-f", str(new), "--base", str(old), "-o", "json"]
    )
    return plan_from_json(json.loads(result.stdout))


def test_each_scope_is_its_own_world(tmp_path):
    both = [reading(), SETTINGS]
    old = write_overlays(tmp_path / "old", a=both, b=both, c=both, d=[SETTINGS, ACCOUNT])
    new = write_overlays(tmp_path / "new", a=both[:1], b=both[:1], c=both, d=[ACCOUNT])
    (risk,) = (risk for risk in plan_repository(new, old).risks if risk.rule == "reference-broken")
    assert (risk.level, risk.message[:29]) == ("high", "In a and b: deletes ConfigMap")


def test_a_target_that_moves_to_another_root_is_only_doubtful(tmp_path):
    old = write_overlays(tmp_path / "old", app=[reading(), SETTINGS], shared=[ACCOUNT])
    new = write_overlays(tmp_path / "new", app=[reading()], shared=[ACCOUNT, SETTINGS])
    (consequence,) = plan_repository(new, old).consequences
    assert consequence.level == "medium"
    assert "unless the scope shared provides it" in consequence.message


@pytest.mark.parametrize("has_snapshot", [False, True])
def test_a_composed_workload_that_stays_as_it_is_needs_a_composed_config_map(has_snapshot):
    def side(**resources):
        listed = ({"name": name, "base": body} for name, body in resources.items())
        definition = xp.xrd(version="v2", scope="Namespaced")
        return [definition, xp.composition(xp.patching(*listed)), xp.composite(namespace="default")]

    old, new = side(app=reading(), settings=SETTINGS), side(app=reading())
    plan = plan_of(new, old, xp.converged(old) if has_snapshot else None)
    assert [(c.rule, c.target) for c in plan.consequences] == [
        ("reference-broken", "ConfigMap/default/settings")
    ]


def test_followed_objects_are_checked_like_submitted_ones(tmp_path):
    def repository(folder, *objects):
        source = {"kind": "GitRepository", "name": "flux-system"}
        spec = {"path": "./app", "prune": True, "sourceRef": source, "targetNamespace": "shop"}
        pointer = named("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "app", spec=spec)
        pointer["metadata"]["namespace"] = "flux-system"
        return write_overlays(tmp_path / folder, app=objects, cluster=[pointer])

    plan = plan_repository(repository("new", reading()), repository("old", reading(), SETTINGS))
    assert all(change.applied_by for change in plan.changes if change.namespace == "shop")
    assert [c.referrers for c in plan.consequences] == [("Deployment.apps/shop/web",)]


@pytest.mark.parametrize(
    ("unedited", "old", "new", "rule"),
    [
        (reading(), SETTINGS, ACCOUNT, "reference-broken"),
        (claim(storageClassName="fast"), FAST, ACCOUNT, "reference-broken"),
        (SETTINGS, reading(), reading(key="mdoe"), "reference-broken"),
        (TOKEN, external_secret("token"), external_secret("token", name="x"), "reference-broken"),
        (
            route(parentRefs=[{"name": "edge", "sectionName": "a"}]),
            gateway("a"),
            gateway("b"),
            "reference-broken",
        ),
        (service(tier="a"), web(labels={"tier": "a"}), web(), "service-without-pods"),
        (service(), web(), web(port="www"), "service-port-missing"),
        (web(), service("front", app="web"), service("front", app="wbe"), "service-without-pods"),
        (budget(minAvailable=1), web(), web(replicas=1), "eviction-blocked"),
        (
            web(),
            budget("limit", minAvailable=1),
            budget("limit", minAvailable=2),
            "eviction-blocked",
        ),
    ],
)
def test_the_other_end_is_found_in_an_unedited_kustomization(tmp_path, unedited, old, new, rule):
    def pointer(name):
        source = {"kind": "GitRepository", "name": "flux-system"}
        spec = {"path": f"./{name}", "prune": True, "sourceRef": source, "targetNamespace": "shop"}
        body = named("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, spec=spec)
        return body | {"metadata": {"name": name, "namespace": "flux-system"}}

    unrelated = {"cluster": list(map(pointer, "abc")), "b": [unedited], "c": [config_map("far")]}
    plan = plan_repository(
        write_overlays(tmp_path / "new", a=[new], **unrelated),
        write_overlays(tmp_path / "old", a=[old], **unrelated),
    )
    assert [consequence.rule for consequence in plan.consequences] == [rule]
    assert "far" not in {change.name for change in plan.changes}


def test_a_long_list_of_broken_references_is_paged():
    maps = [config_map(f"c{n}", mode="a") for n in range(9)]
    users = [reading(name=f"c{n % 9}") | {"metadata": {"name": f"w{n}"}} for n in range(63)]
    plan = plan_of(users, [*users, *maps])
    pages = [page for name, _, page in sections(plan, group_changes(plan)) if name != "overview"]
    drawn = "".join(
        str(later_items(page, WithinFile())) for page in pages if page["name"] == "referrers"
    )
    assert drawn.count("✕ broken reference") == 9 * 3
    assert render_html(plan).count("✕ broken reference") == 63


def test_renaming_a_root_releases_nothing(tmp_path):
    provider = named("pkg.crossplane.io/v1", "Provider", "s3", spec={"package": "example.com/s3:1"})
    objects = [provider, with_spec(service(), type="LoadBalancer")]
    old = write_overlays(tmp_path / "old", prod=objects, other=[ACCOUNT])
    new = write_overlays(tmp_path / "new", production=objects, other=[ACCOUNT])
    assert {risk.rule for risk in plan_repository(new, old).risks} == {"deleted", "exposed"}


def test_what_is_inside_a_deleted_namespace_breaks_nothing_more():
    inside = [web(image="example.com/web:2"), service(), ingress()]
    plan = plan_of(inside, [named("v1", "Namespace", "default"), web(), service(), SETTINGS])
    assert plan.consequences == ()


def test_shards_and_a_stored_plan_give_the_same_findings():
    example = Path(demo.__file__).parent / "examples" / "35-consequences"
    inputs = inputs_of(example / "desired", example / "base")
    whole = plan_of(example / "desired", example / "base")
    parts = [pickle.loads(pickle.dumps(Planner(inputs).run(n, 3))) for n in (2, 0, 1)]
    assert dump(Planner(inputs).finish(parts)) == dump(whole)
    assert dump(summarise(plan_from_json(plan_to_json(whole)))) == dump(whole)
    page = render_html(whole)
    assert page.count("✕ broken reference") == 2
    assert "key DB_HOST removed" in page


def cluster(name, template="v1", region="west"):
    def pointer(kind, name):
        return {"apiGroup": "infrastructure.cluster.x-k8s.io", "kind": kind, "name": name}

    machine = {"clusterName": name, "bootstrap": {"dataSecretName": "boot"}}
    machine["infrastructureRef"] = pointer("AWSMachineTemplate", f"{name}-{template}")
    core, aws = "cluster.x-k8s.io/v1beta2", "infrastructure.cluster.x-k8s.io/v1beta2"
    workers = {"clusterName": name, "selector": {}, "template": {"spec": machine}}
    return [
        named(core, "Cluster", name, spec={"infrastructureRef": pointer("AWSCluster", name)}),
        named(core, "MachineDeployment", name, spec=workers),
        named(aws, "AWSCluster", name, spec={"region": region}),
        named(aws, "AWSMachineTemplate", f"{name}-v1", spec={"template": {"spec": {}}}),
    ]


@pytest.mark.parametrize(
    ("edited", "rule"),
    [
        (cluster("a")[:3], "reference-broken"),
        ([*cluster("a")[:2], cluster("a")[3]], "reference-broken"),
        (cluster("a", template="v2"), "reference-broken"),
        (cluster("a", region="east"), "cluster-infrastructure-changed"),
    ],
)
def test_a_cluster_that_a_reference_leads_to_is_affected(edited, rule):
    plan = plan_of([*edited, *cluster("b")], [*cluster("a"), *cluster("b")])
    assert [(o.name, o.verdict) for o in plan.owners] == [("a", "changed"), ("b", "unaffected")]
    for name in "ab":
        rules = [risk.rule for risk in only_clusters(plan, [name]).risks]
        assert (rule in rules) == (name == "a")


def along(path, rng):
    """Build a value that follows a path of the table for a while, and then is anything."""
    if not path or rng.random() < 0.1:
        return random_value(rng, 2)
    below = along(path[1:], rng)
    keys = ("kind", "namespace", "key", "port", "items", "selector", "ports", "replicas")
    return [below] if path[0] == "*" else {rng.choice(keys): random_value(rng, 1), path[0]: below}


def test_objects_of_any_shape_are_checked_without_an_error():
    rng = random.Random(20)
    kinds = {**REFERRERS, ("", "Service"): REFERRERS["apps", "Deployment"]}
    kinds["policy", "PodDisruptionBudget"] = kinds["", "Service"]

    def side():
        return [
            as_map(along(rng.choice(needs).steps(), rng))
            | named(f"{group}/v1".lstrip("/"), kind, rng.choice("ab"))
            for (group, kind), needs in kinds.items()
        ]

    for _ in range(15):
        plan = plan_of([*side(), SETTINGS], [*side(), CREDENTIALS], strategy="two-way")
        assert plan.summary["delete"]
