"""Objects that refer to each other, for the tests of what an edit breaks."""

from tests.support.objects import deployment, named
from tests.support.plans import plan_of

RBAC = "rbac.authorization.k8s.io"


def annotated(body, key="annotations", **marks):
    return body | {"metadata": body["metadata"] | {key: marks}}


def with_spec(body, **fields):
    """Set fields of the spec. None removes one."""
    return body | {"spec": {k: v for k, v in (body["spec"] | fields).items() if v is not None}}


def web(name="web", replicas=2, labels=None, port="http", number=8080, pod=None, **container):
    body = deployment(
        name, replicas, pod, ports=[{"name": port, "containerPort": number}], **container
    )
    body["spec"]["template"]["metadata"] = {"labels": {"app": name, **(labels or {})}}
    return body


def service(name="web", target="http", port=80, **selector):
    ports = [{"name": "main", "port": port, "targetPort": target}]
    return named(
        "v1", "Service", name, spec={"selector": selector or {"app": name}, "ports": ports}
    )


def budget(name="web", **limit):
    selector = {"matchLabels": {"app": "web"}}
    return named("policy/v1", "PodDisruptionBudget", name, spec={"selector": selector, **limit})


def autoscaler(target="web", fewest=2):
    reference = {"apiVersion": "apps/v1", "kind": "Deployment", "name": target}
    spec = {"scaleTargetRef": reference, "minReplicas": fewest, "maxReplicas": 40}
    return named("autoscaling/v2", "HorizontalPodAutoscaler", "web", spec=spec)


def stateful_set(name="db", replicas=3, image="example.com/db:1", claim="data", **policy):
    storage = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    spec = deployment(name, replicas, image=image)["spec"] | {
        "podManagementPolicy": "Parallel",
        "volumeClaimTemplates": [{"metadata": {"name": claim}, "spec": storage}],
        **({"persistentVolumeClaimRetentionPolicy": policy} if policy else {}),
    }
    return named("apps/v1", "StatefulSet", name, spec=spec)


def cluster_role(name="reader", resource="secrets", **labels):
    rules = [{"apiGroups": [""], "resources": [resource], "verbs": ["get"]}]
    return annotated(named(f"{RBAC}/v1", "ClusterRole", name, rules=rules), "labels", **labels)


def found(base, desired, **options):
    """List a plan's risks as `level rule`, without those that the diff alone tells."""
    filler = named("v1", "ConfigMap", "filler")
    plan = plan_of([filler, *desired], [filler, *base], **options)
    assert not plan.has_errors, plan.diagnostics
    return [
        f"{r.level} {r.rule}"
        for r in plan.risks
        if r.rule not in ("deleted", "pods-restarted", "no-effect")
    ]
