"""What an edit does to Services, budgets and pods that keep running, through labels and counts."""

import pytest

from tests.support.consequences import annotated, autoscaler, budget, found, service, web, with_spec
from tests.support.objects import config_map, named
from tests.support.plans import plan_of

NO_PODS, NO_PORT = ["high service-without-pods"], ["high service-port-missing"]
BLOCKED = ["medium eviction-blocked"]
V1, V2 = (web(labels={"v": version}) for version in "12")
UNCOUNTED = with_spec(web(), replicas=None)


@pytest.mark.parametrize(
    ("kept", "old", "new", "expected"),
    [
        ([web()], [service()], [service(app="wbe")], NO_PODS),
        ([V1], [service()], [service(app="web", v="2")], NO_PODS),
        ([service(v="1")], [V1], [V2], NO_PODS),
        ([service()], [web()], [], NO_PODS),
        ([service()], [web()], [web("site")], NO_PODS),
        ([web(), web("idle", 0)], [service()], [service(app="idle")], NO_PODS),
        ([], [V1, service(v="1")], [V2, service(v="2")], ["medium service-ahead-of-pods"]),
        ([web(), web("green")], [service()], [service(app="green")], []),
        ([V1], [service()], [service(app="web", v="1")], []),
        ([service()], [V1], [V2], []),
        ([service(v="1"), web("other", labels={"v": "1"})], [V1], [], []),
        ([], [service()], [service(app="elsewhere")], []),
        ([], [web(), service()], [], []),
        ([web()], [], [service(app="elsewhere")], []),
        ([web()], [service()], [service(app="web", **{"apps.kubernetes.io/pod-index": "0"})], []),
        (
            [service()],
            [web()],
            [named("argoproj.io/v1alpha1", "Rollout", "web", spec=web()["spec"])],
            [],
        ),
        (
            [service()],
            [web()],
            [named("example.com/v1", "Site", "web")],
            ["medium service-without-pods"],
        ),
        # Ports.
        ([service()], [web()], [web(port="web")], NO_PORT),
        ([web()], [service()], [service(target="htpp")], NO_PORT),
        ([service(target=8080)], [web()], [web(number=9090)], ["medium service-port-missing"]),
        ([service()], [web()], [web(number=9090)], []),
        ([service(target="injected")], [web()], [web(port="web")], []),
        (
            [],
            [web(), service()],
            [web(port="web"), service(target="web")],
            ["medium service-ahead-of-pods"],
        ),
        # Budgets.
        ([budget(minAvailable=1)], [web()], [web(replicas=1)], BLOCKED),
        ([web()], [budget(minAvailable=1)], [budget(minAvailable=2)], BLOCKED),
        ([web()], [budget(minAvailable=1)], [budget(minAvailable="51%")], BLOCKED),
        ([web()], [], [budget(maxUnavailable=0)], BLOCKED),
        ([], [], [budget(maxUnavailable="0%")], BLOCKED),
        ([UNCOUNTED, budget(minAvailable=1)], [autoscaler()], [autoscaler(fewest=1)], BLOCKED),
        ([web(), budget(maxUnavailable=1)], [], [budget("second", maxUnavailable=1)], BLOCKED),
        ([web()], [], [budget(maxUnavailable="1%")], []),
        ([budget(minAvailable=1)], [web(replicas=3)], [web()], []),
        ([budget(minAvailable=2)], [web()], [web(replicas=1)], []),
        ([UNCOUNTED, autoscaler()], [], [budget(minAvailable=1)], []),
        ([], [], [budget(minAvailable=1)], []),
        # The count.
        ([], [web(replicas=20)], [UNCOUNTED, autoscaler()], ["high replicas-dropped"]),
        ([], [web(replicas=20)], [UNCOUNTED], ["medium replicas-dropped"]),
        ([], [web(replicas=1)], [UNCOUNTED, autoscaler()], []),
        ([], [web(replicas=20)], [web(replicas=1)], []),
    ],
)
def test_labels_ports_and_counts(kept, old, new, expected):
    assert found([*kept, *old], [*kept, *new]) == expected


def mounting(**mount):
    volumes = [{"name": "v", "configMap": {"name": "settings"}}]
    return web(pod={"volumes": volumes}, volumeMounts=[{"name": "v", "mountPath": "/v", **mount}])


def reading(key):
    return web(
        env=[{"name": "A", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": key}}}]
    )


def reloaded(key, value="true"):
    return annotated(reading("mode"), **{key: value})


@pytest.mark.parametrize(
    ("workload", "says"),
    [
        (reading("mode"), "keep the old value"),
        (web(envFrom=[{"configMapRef": {"name": "settings"}}]), "keep the old value"),
        (mounting(subPath="mode"), "keep the old value"),
        (mounting(), "get the new files"),
        (reloaded("configmap.reloader.stakater.com/reload", "other"), "keep the old value"),
        (reloaded("secret.reloader.stakater.com/auto"), "keep the old value"),
        (reloaded("reloader.stakater.com/search"), "keep the old value"),
        (reading("size"), None),
        (mounting(subPath="size"), None),
        (with_spec(reading("mode"), replicas=0), None),
        (reloaded("reloader.stakater.com/auto"), None),
        (reloaded("configmap.reloader.stakater.com/reload", "other, settings"), None),
        (reloaded("wave.pusher.com/update-on-config-change"), None),
    ],
)
def test_a_note_names_the_workloads_that_keep_an_old_value(workload, says):
    new, old = ([workload, config_map(mode=mode, size="1")] for mode in "ba")
    notes = [d.message for d in plan_of(new, old).diagnostics if d.code == "not-restarted"]
    assert [f"Deployment default/web {says}" in note for note in notes] == ([True] if says else [])


def test_a_workload_that_restarts_anyway_needs_no_note():
    new, old = (
        [web(image=v, envFrom=[{"configMapRef": {"name": "settings"}}]), config_map(a=v)]
        for v in "ba"
    )
    assert plan_of(new, old).diagnostics == ()


def test_a_service_that_follows_a_rejected_workload_says_so():
    relabelled = web("site") | {"metadata": {"name": "web"}}
    (risk,) = plan_of([relabelled, service(app="site")], [web(), service()]).risks
    assert (risk.level, risk.rule) == ("medium", "service-ahead-of-pods")
    assert "while that workload is rejected" in risk.message
