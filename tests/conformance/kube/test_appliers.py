"""Helm's, Flux's and Argo CD's rules on a real API server, in plans and in our own applies."""

import json
import subprocess

import pytest

from diffs.kube.connect import from_text
from diffs.model.applier import Applier
from diffs.model.values import UNKNOWN
from tests.support.appliers import (
    ARGO_HOOK,
    FLUX,
    HELM_HOOK,
    HELM_KEEP,
    SYNC_OPTIONS,
    actions,
    codes,
    job,
    marked,
    unnamed,
)
from tests.support.live import Approved, Site, config_map, deployment, make, states
from tests.support.loopback import proxying
from tests.support.needs import program, wait_for
from tests.support.objects import env
from tests.support.plans import plan_of

FORCE = {f"{FLUX}force": "enabled"}


@pytest.fixture
def site(api_server):
    return Site(api_server)


def against_a_snapshot(site, desired, *arguments, **options):
    saved = site.kubectl("get", "deployments,configmaps", "-oyaml", *arguments).stdout
    return plan_of(desired, current=saved, namespace=site.namespace, **options)


def plans(site, desired, **options):
    """The plan against the cluster, and the plan against a snapshot of it."""
    snapshot = against_a_snapshot(site, desired, "--show-managed-fields", **options)
    return site.plan(desired, **options), snapshot


def env_of(body):
    return body["spec"]["template"]["spec"]["containers"][0].get("env")


@pytest.mark.parametrize("server_side", ["true", "false"])
def test_a_plan_agrees_with_helm_upgrade(site, tmp_path, server_side):
    def upgrade(*bodies):
        (tmp_path / "templates").mkdir(exist_ok=True)
        (tmp_path / "Chart.yaml").write_text("{apiVersion: v2, name: shop, version: 1.0.0}")
        (tmp_path / "templates" / "all.yaml").write_text("\n---\n".join(map(json.dumps, bodies)))
        command = [program("helm"), "upgrade", "--install", "shop", tmp_path, "-n", site.namespace]
        command += [f"--server-side={server_side}", "--kubeconfig", site.server.kubeconfig()]
        subprocess.run(command, check=True, capture_output=True, env={"HOME": str(tmp_path)})

    web = deployment("web", env=env(A="1", B="2"), livenessProbe={"tcpSocket": {"port": 80}})
    kept, gone = marked(config_map("kept"), HELM_KEEP), config_map("gone")
    hook = marked(config_map("hook", a="1"), {HELM_HOOK: "pre-install,pre-upgrade"})
    spec = {key: web["spec"][key] for key in ("selector", "template")}
    spec["updateStrategy"] = {"type": "RollingUpdate", "rollingUpdate": {}}
    with_empty_map = web | {"kind": "StatefulSet", "spec": spec}
    upgrade(web, kept, gone, hook, with_empty_map)
    assert not site.plan([with_empty_map]).has_changes
    site.kubectl("set", "env", "deployment/web", "BY_HAND=1")
    for plan in (*plans(site, [web, kept, hook]), against_a_snapshot(site, [web, kept, hook])):
        assert (plan.has_changes, plan.basis.field_manager) == (False, "helm")

    edited = deployment("web", env=env(A="1"), livenessProbe={"exec": {"command": ["true"]}})
    removal = site.plan([edited], [web, kept, gone, hook])
    assert actions(removal) == {
        "web": "update",
        "kept": "forget",
        "gone": "delete",
        "hook": "forget",
    }
    predicted = [plan.changes[0].after for plan in (removal, *plans(site, [edited]))]
    upgrade(edited)
    assert all(after["spec"] == site.get(web)["spec"] for after in predicted)
    assert [bool(site.get(body)) for body in (kept, gone, hook)] == [True, False, True]


def test_flux_keeps_its_labels_and_removes_what_kubectl_wrote(site):
    web = deployment("web")
    owner = {f"{FLUX}name": "apps", f"{FLUX}namespace": "flux-system"}
    site.apply(marked(web, owner, "labels"), manager="kustomize-controller")
    site.kubectl("annotate", "deployment/web", "by=operator", "--field-manager=operator")
    assert not any(plan.has_changes for plan in plans(site, [web]))

    site.kubectl("set", "env", "deployment/web", "HOTFIX=1")
    for plan in plans(site, [web]):
        assert [(field.op, field.path[-1]) for field in plan.changes[0].fields] == [
            ("remove", "env")
        ]
        assert codes(plan) >= {"fields-taken-over"}
    for plan in plans(site, [marked(web, {f"{FLUX}ssa": "Merge"})]):
        assert env_of(plan.changes[0].after) == env(HOTFIX="1")
    assert Approved(site, [web]).apply().matches
    assert env_of(site.get(web)) is None


def test_argo_cds_client_side_sync_is_predicted(site):
    def sync(body):
        tracked = marked(body, {"argocd.argoproj.io/tracking-id": "shop:apps/Deployment:shop/web"})
        site.kubectl("apply", "--field-manager=argocd-controller", "-f-", stdin=json.dumps(tracked))

    web = deployment("web", env=env(A="1", B="2"))
    sync(web)
    site.kubectl("set", "env", "deployment/web", "B=by-hand", "C=by-hand")
    edited = deployment("web", env=env(A="1"))
    predicted = plans(site, [edited])
    replaced = plans(site, [marked(edited, {SYNC_OPTIONS: "Replace=true"})])
    sync(edited)
    assert env_of(site.get(web)) == env(A="1", C="by-hand")
    assert all(plan.changes[0].after["spec"] == site.get(web)["spec"] for plan in predicted)
    assert all(env_of(plan.changes[0].after) == env(A="1") for plan in replaced)
    for plan in (*plans(site, [edited]), against_a_snapshot(site, [edited])):
        assert not plan.has_changes


def test_a_client_side_applier_creates_an_object_with_duplicate_env_names(site):
    web = deployment("web", env=env(A="1") + env(A="2"))
    assert site.plan([web]).changes[0].action == "rejected"
    (change,) = site.plan([web], applier="argo-cd").changes
    assert (change.action, change.fidelity) == ("create", "server")
    assert Approved(site, [web], applier="argo-cd").apply().matches
    assert env_of(site.get(web)) == env_of(change.after) == env_of(web)


def test_an_apply_forgets_recreates_and_runs_a_hook(site):
    base = [marked(job(), FORCE), marked(config_map("kept"), HELM_KEEP), config_map("gone")]
    site.apply(*base)
    uid = site.get(job())["metadata"]["uid"]
    hook = marked(unnamed(job()), {ARGO_HOOK: "PostSync"})
    result = Approved(site, [marked(job(tag="2"), FORCE), hook], base).apply()
    assert [(step.action, step.state) for step in result.steps] == [
        ("replace", "written"),
        ("create", "written"),
        ("delete", "written"),
        ("forget", "skipped"),
    ]
    assert [check for check in result.checks if not check.matches] == []
    assert (result.status, result.matches) == ("done", True)
    assert site.get(job())["metadata"]["uid"] != uid
    assert site.get(config_map("kept"))
    assert "job.batch/run-" in site.kubectl("get", "jobs", "-oname").stdout


def test_followed_objects_are_left_to_their_owner(site):
    site.apply(config_map("gone"))
    inputs = site.inputs([config_map("ours"), config_map("theirs")], [config_map("gone")])
    for resource in (inputs.desired.resources[1], *inputs.base.resources):
        resource.applier = Applier("flux", owner="Kustomization/apps")
    result = Approved(site, inputs).apply()
    assert states(result) == [("ours", "written"), ("theirs", "skipped"), ("gone", "skipped")]
    assert result.steps[1].message == "Kustomization/apps applies this change."
    assert (result.status, result.matches) == ("done", True)
    assert (site.get(config_map("theirs")), bool(site.get(config_map("gone")))) == (None, True)


def test_an_unknown_value_never_reaches_the_server(site):
    site.apply(config_map("stored", a="1"))
    desired = [
        config_map("stored", a=UNKNOWN, b="2"),
        config_map("new", a=f"x-{UNKNOWN}"),
        config_map(f"named-{UNKNOWN}"),
    ]
    requests = []

    def record(request, forward):
        requests.append(request)
        return forward(request)

    with proxying(site.server, record) as kubeconfig:
        plan = site.plan(desired, connection=from_text(kubeconfig))
    assert [(c.action, c.fidelity) for c in plan.changes] == [
        ("update", "server"),
        ("create", "emulated"),
        ("create", "emulated"),
    ]
    assert requests
    assert "known" not in repr([vars(request) for request in requests])
    result = Approved(site, desired).apply()
    assert (result.status, result.steps) == ("failed", ())
    assert "known only after apply" in result.message


def deny(site, operation, resource, expression="false"):
    """Install a policy for the site's namespace, and return it with its binding."""
    api, name = "admissionregistration.k8s.io/v1", site.namespace
    rule = {
        "apiGroups": ["*"],
        "apiVersions": ["*"],
        "operations": [operation],
        "resources": [resource],
    }
    here = {"matchLabels": {"kubernetes.io/metadata.name": name}}
    policy = {
        "matchConstraints": {"resourceRules": [rule], "namespaceSelector": here},
        "validations": [{"expression": expression, "message": "not today"}],
    }
    bodies = [
        make(api, "ValidatingAdmissionPolicy", name, spec=policy),
        make(
            api,
            "ValidatingAdmissionPolicyBinding",
            name,
            spec={"policyName": name, "validationActions": ["Deny"]},
        ),
    ]
    site.apply(*bodies)
    return bodies


def test_a_deletion_that_admission_denies_stops_the_apply_before_it_starts(site):
    base = [config_map("free"), config_map("guarded")]
    site.apply(*base)
    policy = deny(site, "DELETE", "configmaps", "oldObject.metadata.name != 'guarded'")
    wait_for(lambda: site.plan([config_map("new")], base).blocked, "the policy")
    plan = site.plan([config_map("new")], base)
    assert [(c.action, c.fidelity) for c in plan.changes[1:]] == [
        ("delete", "server"),
        ("rejected", "server"),
    ]
    assert "not today" in plan.changes[2].error
    assert Approved(site, [config_map("new")], base).apply().steps == ()
    assert all(map(site.get, base))

    with_the_policy = site.plan([config_map("new")], base + policy)
    assert (with_the_policy.has_errors, with_the_policy.has_unknowns) == (False, True)
    reader = site.plan([config_map("new")], base, user=site.user("get", "configmaps"))
    assert [(c.action, c.fidelity) for c in reader.changes[1:]] == [("delete", "emulated")] * 2


def test_an_object_is_not_deleted_if_admission_would_deny_its_recreation(site):
    site.apply(marked(job(), FORCE))
    deny(site, "CREATE", "jobs")
    wait_for(lambda: site.plan([job("other")]).blocked, "the policy")
    assert "not today" in site.plan([marked(job(tag="2"), FORCE)]).changes[0].error


def custom(site, kind, name, **metadata):
    body = make(f"{site.group}/v1", kind, name)
    body["metadata"] |= metadata
    return body


def test_owners_go_first_and_credentials_stay_while_finalizers_run(site, monkeypatch):
    monkeypatch.setenv("TOPOPLAN_DELETION_TIMEOUT", "1")
    configs = site.crd()
    configs["metadata"]["name"] = f"providerconfigs.{site.group}"
    configs["spec"]["names"] = {"kind": "ProviderConfig", "plural": "providerconfigs"}
    site.install(site.crd(), configs)
    owner = custom(site, "Widget", "owner")
    site.apply(owner)
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"name": "owner"}
    reference["uid"] = site.get(owner)["metadata"]["uid"]
    bucket = custom(
        site, "Widget", "bucket", finalizers=["example.com/cloud"], ownerReferences=[reference]
    )
    needed = [make("v1", "Secret", "credentials"), custom(site, "ProviderConfig", "cloud")]
    base = [*needed, bucket, owner]
    site.apply(*base)

    result = Approved(site, [config_map("c")], base).apply()
    assert states(result)[1:] == [
        ("owner", "written"),
        ("bucket", "partial"),
        ("cloud", "pending"),
        ("credentials", "pending"),
    ]
    assert (result.status, result.matches) == ("partial", None)
    assert "example.com/cloud" in result.message
    assert all(map(site.get, needed))

    def finalize(request, forward):
        """Act as the controller, once the apply has looked at the bucket after deleting it."""
        answer = forward(request)
        if request.is_write:
            deleted.append(request)
        elif len(deleted) == 1 and site.get(bucket):
            site.kubectl(
                "patch",
                "widgets." + site.group,
                "bucket",
                "--type=merge",
                "-p",
                '{"metadata":{"finalizers":null}}',
            )
        return answer

    deleted = []
    monkeypatch.setenv("TOPOPLAN_DELETION_TIMEOUT", "60")
    with proxying(site.server, finalize) as kubeconfig:
        result = Approved(site, [config_map("c")], base).apply(from_text(kubeconfig))
    assert (result.status, result.matches) == ("done", True)
    assert not any(map(site.get, base))
