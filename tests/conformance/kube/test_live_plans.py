"""Plans against a real API server."""

import base64
import json
import threading

import pytest

from diffs.kube import reader
from diffs.kube.connect import from_text
from diffs.kube.live import LiveCluster
from diffs.kube.probe import probe
from diffs.merge.dry_run import TOPOLOGY_DRY_RUN_ANNOTATION, should_skip_immutability_checks
from diffs.merge.emulated import EmulatedApply
from diffs.merge.helper import PatchOptions
from diffs.merge.schemas import Schemas
from diffs.model.baseline import Store
from diffs.model.change import Conflict
from diffs.model.errors import ClusterError
from diffs.model.paths import describe
from diffs.model.resource import Address
from diffs.model.values import UNKNOWN
from diffs.planning.planner import make_plan
from diffs.planning.request import PlanOptions
from diffs.report.document import dump
from tests.support.live import Site, config_map, container, deployment, make
from tests.support.loopback import proxying, self_signed, serving, status, tls_context
from tests.support.needs import free_port, wait_for
from tests.support.plans import plan_of


@pytest.fixture
def site(api_server):
    return Site(api_server)


def verdicts(plan):
    return {change.name: (change.action, change.fidelity) for change in plan.changes}


def named(plan, name):
    return next(change for change in plan.changes if change.name == name)


def messages(plan, code):
    return " ".join(d.message for d in plan.diagnostics if d.code == code)


def test_each_object_gets_the_servers_verdict_and_nothing_is_written(site):
    env = [{"name": "A", "value": "1"}, {"name": "B", "value": "2"}]
    site.apply(deployment("same"), deployment("fewer", env=env), config_map("gone"))
    site.apply(config_map("theirs", a="1"), manager="helm")
    site.apply(config_map("old", a="1", b="2"), client_side=True)
    user = site.user("*", "*.*")
    desired = [
        deployment("same"),
        deployment("fewer", env=env[:1]),
        deployment("typo", imag="x"),
        config_map("theirs", a="2"),
        config_map("old", a="1"),
        config_map("new", text="\N{ROCKET} \x7f \x85 \u2028"),
        make("example.invalid/v1", "Gadget", "unserved"),
    ]
    stored = site.versions()
    plan = site.plan(desired, base=[config_map("gone")], user=user, field_manager="topoplan")

    assert verdicts(plan) | {"gone": named(plan, "gone").action} == {
        "same": ("unchanged", "server"),
        "fewer": ("update", "server"),
        "typo": ("rejected", "server"),
        "theirs": ("update", "server"),
        "old": ("update", "emulated"),
        "new": ("create", "server"),
        "unserved": ("rejected", "server"),
        "gone": "delete",
    }
    assert [field.op for field in named(plan, "fewer").fields] == ["remove"]
    assert "imag" in named(plan, "typo").error
    assert named(plan, "theirs").conflicts == (Conflict("helm", ".data.a"),)
    assert named(plan, "old").after["data"] == {"a": "1"}
    assert "data.b" in messages(plan, "client-side-migration")
    assert named(plan, "new").after["data"] == desired[5]["data"]

    def audited():
        events = site.server.audit_events(user)
        patched = {event["objectRef"]["name"] for event in events if event["verb"] == "patch"}
        return events if len(patched) == 6 else None

    for event in wait_for(audited, "the audit log"):
        is_dry_run = event["verb"] in ("patch", "delete") and "dryRun=All" in event["requestURI"]
        assert event["verb"] in ("get", "list") or is_dry_run
    assert site.versions() == stored


def test_made_up_values_are_unknown_and_the_plan_is_repeatable(site):
    pod = {"restartPolicy": "Never", "containers": [container()]}
    desired = [
        make("v1", "Service", "web", spec={"type": "NodePort", "ports": [{"port": 80}]}),
        make("batch/v1", "Job", "once", spec={"template": {"spec": pod}}),
    ]
    plan = site.plan(desired)
    spec = named(plan, "web").after["spec"]
    assert spec["clusterIP"] == spec["clusterIPs"][0] == spec["ports"][0]["nodePort"] == UNKNOWN
    assert not plan.blocked
    assert dump(site.plan(desired)) == dump(plan)


def test_what_arrives_in_the_same_upload_is_emulated(site):
    elsewhere = f"{site.namespace}-new"
    pod = {"priorityClassName": elsewhere, "containers": [container()]}
    plan = site.plan(
        [
            make("v1", "Namespace", elsewhere),
            make("v1", "ConfigMap", "inside", namespace=elsewhere),
            make("v1", "ConfigMap", "nowhere", namespace="no-such-namespace"),
            make("scheduling.k8s.io/v1", "PriorityClass", elsewhere, value=1),
            make("v1", "Pod", "urgent", spec=pod),
            site.crd("size"),
            site.widget("first", size="1"),
        ]
    )
    found = verdicts(plan)
    assert found["inside"] == found["first"] == found["urgent"] == ("create", "emulated")
    assert found["nowhere"] == ("rejected", "server")


def test_a_crd_is_emulated_only_when_it_changes(site):
    site.install(site.crd("size"))
    site.apply(site.widget("w", size="1"))
    plan = site.plan([site.crd("size"), site.widget("w", size="2")])
    assert verdicts(plan)["w"] == ("update", "server")
    plan = site.plan([site.crd("size", "colour"), site.widget("w", size="1", colour="red")])
    assert verdicts(plan)["w"] == ("update", "emulated")


def test_read_only_credentials_emulate_and_an_unreadable_kind_is_unknown(site):
    site.apply(*(config_map(f"c{n}", a="1") for n in range(10)))
    desired = [config_map(f"c{n}", a="1" if n else "2") for n in range(11)]
    user = site.user("get", "configmaps")
    plan = site.plan([*desired, make("v1", "Secret", "hidden")], user=user)
    found = verdicts(plan)
    assert [found[name] for name in ("c0", "c1", "c10")] == [
        (action, "emulated") for action in ("update", "unchanged", "create")
    ]
    assert found["hidden"][0] not in ("create", "unchanged")
    assert found["hidden"][1] == "unknown"
    assert plan.has_unknowns
    assert "may patch nothing" in str(probe(site.connect(user)))


def test_an_edit_without_effect_is_called_out(site):
    site.apply(config_map("c", a="1", b="2"))
    site.apply(config_map("c", b="2"), manager="helm")
    plan = site.plan([config_map("c", a="1")], field_manager="topoplan")
    assert verdicts(plan) == {"c": ("unchanged", "server")}
    assert "helm" in messages(plan, "no-effect")


def test_a_rejection_does_not_quote_a_secret(site):
    plan = site.plan([make("v1", "Secret", "s", stringData={"pin": 73914682})])
    assert verdicts(plan) == {"s": ("rejected", "server")}
    assert b"73914682" not in dump(plan)


def test_the_connection_test(site):
    assert probe(site.connect()).user == "admin"
    assert probe(site.connect()).can_write
    with pytest.raises(ClusterError, match="expired"):
        site.plan([config_map("c")], user="nobody")


def test_throttling_and_expired_pages_lose_nothing(site, monkeypatch):
    monkeypatch.setattr(reader, "PAGE_SIZE", 3)
    site.apply(*(config_map(f"c{n}", a="1") for n in range(10)))
    throttled, expiries = set(), [status(410), status(410)]

    def interfere(request, forward):
        if (request.method, request.path) not in throttled:
            throttled.add((request.method, request.path))
            return status(429, Retry_After="0")
        return expiries.pop() if "continue=" in request.path and expiries else forward(request)

    desired = [config_map(f"c{n}", a=str(1 + n // 9)) for n in range(10)]
    with proxying(site.server, interfere) as kubeconfig:
        for _ in ("with expiry", "page by page"):
            plan = site.plan(desired, connection=from_text(kubeconfig))
            assert (plan.summary["unchanged"], plan.summary["update"]) == (9, 1)
    assert not expiries
    assert not any(method == "GET" and "/configmaps/" in path for method, path in throttled)


def test_an_edit_between_the_read_and_the_dry_run_is_not_missed(site):
    site.apply(config_map("c", a="1"))
    edits = [config_map("c", a="hotfix")]

    def interfere(request, forward):
        if request.method == "PATCH" and edits:
            site.apply(edits.pop())
        return forward(request)

    with proxying(site.server, interfere) as kubeconfig:
        (change,) = site.plan([config_map("c", a="1")], connection=from_text(kubeconfig)).changes
    assert [(describe(f.path), f.before, f.after) for f in change.fields] == [
        ("data.a", "hotfix", "1")
    ]


def test_a_stall_fails_the_plan_without_waiting_for_each_object(site, monkeypatch):
    released, stalled = threading.Event(), []

    def interfere(request, forward):
        if request.method != "PATCH":
            return forward(request)
        stalled.append(request)
        released.wait()
        return None

    monkeypatch.setenv("TOPOPLAN_CLUSTER_TIMEOUT", "2")
    with proxying(site.server, interfere) as kubeconfig:
        with pytest.raises(ClusterError, match="timed out"):
            site.plan([config_map(f"c{n}") for n in range(50)], connection=from_text(kubeconfig))
        released.set()
    assert len(stalled) <= LiveCluster.concurrency


def guard(site, url, authority):
    rule = {"apiGroups": [site.group], "apiVersions": ["*"], "resources": ["widgets"]}
    webhook = {
        "name": site.group,
        "clientConfig": {"url": url, "caBundle": base64.b64encode(authority).decode()},
        "rules": [rule | {"operations": ["UPDATE"]}],
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    kind = ("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration")
    site.apply(make(*kind, site.namespace, webhooks=[webhook]))


def immutable_spec(request):
    review = json.loads(request.body)
    asked = review.pop("request")
    skip = should_skip_immutability_checks(asked, asked["object"])
    allowed = skip or asked["object"]["spec"] == asked["oldObject"]["spec"]
    verdict = {"uid": asked["uid"], "allowed": allowed, "status": {"message": "spec is immutable"}}
    return 200, review | {"response": verdict}, {}


def test_only_a_topology_dry_run_passes_an_immutability_webhook(site, tmp_path):
    site.install(site.crd("size"))
    site.apply(site.widget("w", size="1"), manager="capi-topology")
    edited = site.widget("w", size="2")
    certificate, key = self_signed()
    with serving(immutable_spec, tls_context(tmp_path, certificate, key)) as url:
        guard(site, url, certificate)
        plan = wait_for(lambda: (p := site.plan([edited])).has_errors and p, "the webhook")
        assert "spec is immutable" in plan.changes[0].error

        cluster = LiveCluster(site.connect())
        compare = cluster.helpers(EmulatedApply(Schemas(cluster.definition)), Store())
        edited["metadata"]["namespace"] = site.namespace
        stored = cluster.get(Address.of(edited)).body
        options = PatchOptions(field_manager="capi-topology", topology_dry_run=True)
        helper = compare(stored, edited, options)
        assert (helper.has_spec_changes(), helper.outcome.fidelity) == (True, "server")
        assert "annotations" not in helper.outcome.after["metadata"]
        assert not compare(stored, edited | {"spec": {"size": "1"}}, options).has_changes()

        edited["metadata"]["annotations"] = {TOPOLOGY_DRY_RUN_ANNOTATION: ""}
        assert "spec is immutable" in site.apply(edited, check=False).stderr


def test_a_webhook_that_is_down_makes_the_object_unknown(site):
    site.install(site.crd("size"))
    site.apply(site.widget("w", size="1"))
    guard(site, f"https://127.0.0.1:{free_port()}", self_signed()[0])
    desired = [site.widget("w", size="2"), config_map("other")]
    plan = wait_for(lambda: (p := site.plan(desired)).blocked and p, "the webhook")
    assert "failed calling webhook" in messages(plan, "unknown-dry-run")
    assert verdicts(plan) == {"w": ("update", "emulated"), "other": ("create", "server")}


def test_an_unchanged_object_that_is_being_deleted_is_called_out(site):
    held = config_map("c", a="1")
    held["metadata"]["finalizers"] = ["example.com/hold"]
    site.apply(held)
    site.kubectl("delete", "configmap", "c", "--wait=false")
    offline = plan_of([held], current=site.get(held), namespace=site.namespace)
    for plan in (site.plan([held]), offline):
        assert not plan.has_changes
        assert "is being deleted" in messages(plan, "being-deleted")


def test_what_only_kubectl_would_send_is_called_out(site):
    crd = site.crd("size")
    schema = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    schema["properties"]["status"] = schema["properties"]["spec"]
    site.install(crd)
    widget = site.widget("w", size="1")
    site.apply(widget)
    widget["metadata"]["resourceVersion"] = "1"
    plan = site.plan([widget | {"status": {"size": "2"}}])
    assert "writes its status" in messages(plan, "status-applied")
    assert "resourceVersion" in messages(plan, "stale-metadata")


def test_a_manifest_that_was_applied_client_side_is_no_change(site):
    applied = [deployment("web") | {"status": {}}, config_map("c", a="<1>")]
    site.apply(*applied, client_side=True)
    current = [site.get(body) for body in applied]

    def updates(desired, **options):
        offline = plan_of(desired, current=current, namespace=site.namespace, **options)
        return {plan.summary["update"] for plan in (offline, site.plan(desired, **options))}

    assert updates(applied) == {0}
    assert updates(applied, field_manager="kubectl") == {2}
    # The object stays as it is, but a later client-side apply goes by the new record.
    assert updates([deployment("web", imagePullPolicy="IfNotPresent")]) == {1}


def test_a_plan_says_when_it_ignores_the_contexts_namespace(site):
    config = json.loads(site.server.kubeconfig().read_text())
    config["contexts"][0]["context"]["namespace"] = site.namespace
    connection = from_text(json.dumps(config))

    def warning(*desired, **options):
        plan = make_plan(site.inputs(list(desired), None, connection), PlanOptions(**options))
        return messages(plan, "context-namespace")

    assert f"namespace {site.namespace}, which a plan ignores" in warning(config_map("c"))
    assert not warning(config_map("c"), namespace=site.namespace)
    assert not warning(make("v1", "ConfigMap", "c", "default"), make("v1", "Namespace", "n"))
