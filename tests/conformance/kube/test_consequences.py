"""What a plan says that an edit breaks is what the real kube-controller-manager then does.

There is no kubelet, so the test marks the first pods as ready, and later pods stay pending.
"""

from collections.abc import Callable
from typing import NamedTuple

import pytest

from diffs.kube.connection import MERGE_PATCH
from diffs.model.values import clone, dig
from tests.support.consequences import (
    RBAC,
    autoscaler,
    budget,
    cluster_role,
    service,
    stateful_set,
    web,
    with_spec,
)
from tests.support.kube import run_controllers
from tests.support.live import Site
from tests.support.needs import wait_for
from tests.support.objects import config_map, named
from tests.support.plans import plan_of

CONTROLLERS = (
    "deployment replicaset statefulset endpointslice disruption garbagecollector pvc-protection "
    "clusterrole-aggregation horizontalpodautoscaling"
)
V1, V2 = (web(labels={"v": version}) for version in "12")
TOP = named("scheduling.k8s.io/v1", "PriorityClass", "top", value=9)
SCALED_AWAY = stateful_set(whenScaled="Delete")
READER = web(envFrom=[{"configMapRef": {"name": "settings"}}])


class Place(Site):
    def __init__(self, server):
        super().__init__(server)
        self.client = self.connect().for_writing()

    def items(self, version, plural):
        prefix = "/apis" if "/" in version else "/api"
        path = f"{prefix}/{version}/namespaces/{self.namespace}/{plural}"
        return self.client.request("GET", path).body["items"]

    def start_pods(self, number):
        wait_for(lambda: pods(self) == number, "the pods")
        for position, pod in enumerate(self.items("v1", "pods"), 1):
            status = {"phase": "Running", "podIP": f"192.0.2.{position}"}
            status["conditions"] = [{"type": "Ready", "status": "True"}]
            path = f"/api/v1/namespaces/{self.namespace}/pods/{pod['metadata']['name']}/status"
            assert self.client.request("PATCH", path, {}, {"status": status}, MERGE_PATCH).ok


def endpoints(place):
    slices = (one for one in place.items("discovery.k8s.io/v1", "endpointslices") if one["ports"])
    return sum(e["conditions"]["ready"] for one in slices for e in one["endpoints"] or ())


def evictions(place):
    (found,) = place.items("policy/v1", "poddisruptionbudgets")
    is_current = found["status"].get("observedGeneration") == found["metadata"]["generation"]
    return found["status"]["disruptionsAllowed"] if is_current else None


def claims(place):
    return sorted(c["metadata"]["name"] for c in place.items("v1", "persistentvolumeclaims"))


def pods(place):
    return len(place.items("v1", "pods"))


def autoscaler_has_target(place):
    (found,) = place.items("autoscaling/v2", "horizontalpodautoscalers")
    reasons = [condition["reason"] for condition in dig(found, "status", "conditions") or ()]
    return "FailedGetScale" not in reasons if reasons else None


def pods_are_refused(place):
    sets = place.items("apps/v1", "replicasets")
    return any("PriorityClass" in str(one["status"].get("conditions")) for one in sets)


def viewers_read_secrets(place):
    view = place.client.request("GET", f"/apis/{RBAC}/v1/clusterroles/view").body
    return any("secrets" in rule["resources"] for rule in view.get("rules") or ())


def replica_sets(place):
    return len(place.items("apps/v1", "replicasets"))


class Case(NamedTuple):
    old: list
    new: list
    # The rule or code that the plan must have. None: it must have no consequence.
    says: str | None
    probe: Callable
    before: object
    after: object


CASES = {
    "selector typo": Case(
        [web(), service()], [web(), service(app="wbe")], "service-without-pods", endpoints, 2, 0
    ),
    "selector ahead": Case(
        [V1, service(v="1")], [V2, service(v="2")], "service-ahead-of-pods", endpoints, 2, 0
    ),
    "port name ahead": Case(
        [web(), service()],
        [web(port="web"), service(target="web")],
        "service-ahead-of-pods",
        endpoints,
        2,
        0,
    ),
    "port name typo": Case(
        [web(), service()], [web(), service(target="htpp")], "service-port-missing", endpoints, 2, 0
    ),
    "workload deleted": Case(
        [web(), service()], [service()], "service-without-pods", endpoints, 2, 0
    ),
    "blue to green": Case(
        [web(), web("green", 1), service()],
        [web(), web("green", 1), service(app="green")],
        None,
        endpoints,
        2,
        1,
    ),
    "scaled under a budget": Case(
        [web(), budget(minAvailable=1)],
        [web(replicas=1), budget(minAvailable=1)],
        "eviction-blocked",
        evictions,
        1,
        0,
    ),
    "minimum rounds up": Case(
        [web(), budget(minAvailable="50%")],
        [web(), budget(minAvailable="51%")],
        "eviction-blocked",
        evictions,
        1,
        0,
    ),
    "maximum rounds up": Case(
        [web(), budget(maxUnavailable=2)],
        [web(), budget(maxUnavailable="1%")],
        None,
        evictions,
        2,
        1,
    ),
    "renamed": Case(
        [stateful_set(replicas=1)],
        [stateful_set("new", 1)],
        "volumes-left-behind",
        claims,
        ["data-db-0"],
        ["data-db-0", "data-new-0"],
    ),
    "scaled away": Case(
        [with_spec(SCALED_AWAY, replicas=2)],
        [with_spec(SCALED_AWAY, replicas=1)],
        "volume-deleted",
        claims,
        ["data-db-0", "data-db-1"],
        ["data-db-0"],
    ),
    "replicas dropped": Case(
        [web(replicas=3)], [with_spec(web(), replicas=None)], "replicas-dropped", pods, 3, 1
    ),
    "autoscaler's target": Case(
        [web(), autoscaler()],
        [web("site"), autoscaler()],
        "reference-broken",
        autoscaler_has_target,
        True,
        False,
    ),
    "priority class": Case(
        [TOP, web(pod={"priorityClassName": "top"})],
        [web(replicas=3, pod={"priorityClassName": "top"})],
        "reference-broken",
        pods_are_refused,
        False,
        True,
    ),
    "aggregation": Case(
        [cluster_role()],
        [cluster_role(**{f"{RBAC}/aggregate-to-view": "true"})],
        "rbac-widened",
        viewers_read_secrets,
        False,
        True,
    ),
    "no restart": Case(
        [READER, config_map(a="1")],
        [READER, config_map(a="2")],
        "not-restarted",
        replica_sets,
        1,
        1,
    ),
}


def scheduled(bodies):
    """Bind pods to the one node. Without a grace period, they go although no kubelet answers."""
    bodies = clone(bodies)
    for pod in filter(None, (dig(body, "spec", "template", "spec") for body in bodies)):
        pod |= {"nodeName": "node", "terminationGracePeriodSeconds": 0}
    return bodies


@pytest.fixture(scope="module")
def places(api_server):
    """Set every case up first, so that the controllers work on all of them at once."""
    places = {name: Place(api_server) for name in CASES}
    with run_controllers(api_server, *CONTROLLERS.split()):
        Site(api_server).apply(named("v1", "Node", "node"))
        for name, place in places.items():
            place.apply(*scheduled(CASES[name].old))
        yield places


@pytest.mark.parametrize("name", CASES)
def test_the_controllers_do_what_the_plan_says(places, name):
    case, place = CASES[name], places[name]
    old, new = scheduled(case.old), scheduled(case.new)
    place.start_pods(sum(dig(body, "spec", "replicas") or 0 for body in old))
    wait_for(lambda: case.probe(place) == case.before, "the state before")
    for plan in (plan_of(new, old), place.plan(new, old)):
        said = [risk.rule for risk in plan.risks] + [found.code for found in plan.diagnostics]
        assert case.says in said if case.says else not plan.consequences
    kept = {(body["kind"], body["metadata"]["name"]) for body in new}
    for gone in {(body["kind"], body["metadata"]["name"]) for body in old} - kept:
        place.kubectl("delete", *gone)
    place.apply(*new)
    wait_for(lambda: case.probe(place) == case.after, "the state after")


def test_a_live_plan_finds_the_referrers_that_are_not_submitted(places):
    place = Place(places["no restart"].server)
    place.apply(READER, service(), config_map(a="1"))
    desired, base = [service(app="wbe")], [service(), config_map(a="1")]
    rules = [found.rule for found in place.plan(desired, base).consequences]
    assert rules == ["reference-broken", "service-without-pods"]
    reader = place.user("get", "configmaps,services")
    assert not place.plan(desired, base, user=reader).consequences
