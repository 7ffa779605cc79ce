"""Applies on a real API server."""

import json

import pytest

from diffs.kube.connect import from_text
from diffs.model.resource import LAST_APPLIED
from tests.support.live import Approved, Site, config_map, container, deployment, make, states
from tests.support.loopback import proxying, status


@pytest.fixture
def site(api_server):
    return Site(api_server)


def test_everything_is_written_in_order_and_matches_its_plan(site):
    site.apply(deployment("web"), config_map("same"), config_map("gone"), config_map("unrelated"))
    untouched = site.get(config_map("same"))
    fresh = f"{site.namespace}-new"
    pod = {"restartPolicy": "Never", "containers": [container()]}
    service = {"type": "NodePort", "ports": [{"port": 80}]}
    desired = [
        site.widget("first", size="1"),
        deployment("web", image="example.com/web:2"),
        make("batch/v1", "Job", "once", spec={"template": {"spec": pod}}),
        make("v1", "Service", "here", spec=service),
        make("v1", "Service", "there", namespace=fresh, spec=service),
        config_map("same"),
        site.crd("size"),
        make("v1", "Namespace", fresh),
    ]
    approved = Approved(site, desired, base=[config_map("gone")])
    result = approved.apply()

    order = [fresh, f"widgets.{site.group}", "here", "there", "web", "first", "once", "gone"]
    assert states(result) == [(name, "written") for name in order]
    assert [step.state for step in approved.journal] == ["pending"] * 8 + ["started", "written"] * 8
    assert [check for check in result.checks if not check.matches] == []
    assert (result.status, result.matches, len(result.checks)) == ("done", True, 8)
    assert site.get(config_map("gone")) is None
    assert site.get(config_map("unrelated"))
    assert site.get(config_map("same")) == untouched
    assert not site.plan(desired).has_changes


def test_drift_since_approval_is_stale_and_writes_nothing(site):
    site.apply(config_map("c", a="1"))
    approved = Approved(site, [config_map("c", a="2"), config_map("new")])
    site.apply(config_map("c", a="hotfix"))
    stored = site.versions()
    result = approved.apply()
    assert (result.status, result.matches, approved.journal) == ("stale", None, [])
    assert "hotfix" in str(result.plan.changes)
    assert site.versions() == stored


def test_an_object_that_was_refilled_since_approval_is_not_deleted(site):
    site.apply(config_map("c", a="old"), config_map("kept"))
    approved = Approved(site, [config_map("kept")], [config_map("c")])
    site.apply(config_map("c", a="precious"))
    assert approved.apply().status == "stale"
    assert site.get(config_map("c"))


def test_a_blocked_plan_is_not_applied(site):
    site.apply(config_map("c", a="1"), manager="helm")
    desired = [config_map("c", a="2"), config_map("new")]
    assert Approved(site, desired, field_manager="me").apply().status == "failed"
    assert site.get(config_map("new")) is None
    assert Approved(site, desired, field_manager="me", force_conflicts=True).apply().matches


def test_an_object_that_could_not_be_read_is_not_written_blind(site):
    connection = site.connect(site.user("create,patch", "configmaps"))
    site.connect = lambda user=None: connection
    result = Approved(site, [config_map("c")]).apply()
    assert (result.status, result.steps) == ("failed", ())


def test_a_namespace_is_not_deleted_from_under_submitted_objects(site):
    result = Approved(site, [config_map("c")], [make("v1", "Namespace", site.namespace)]).apply()
    assert (result.status, result.steps) == ("failed", ())


def test_churn_before_and_during_the_apply_does_not_stop_it(site):
    site.apply(deployment("web"))
    approved = Approved(site, [deployment("web", image="example.com/web:2")])
    count = iter(range(1, 99))

    def churn():
        patch = json.dumps({"status": {"replicas": next(count)}})
        site.kubectl("patch", "deployment/web", "--subresource=status", "--type=merge", "-p", patch)

    churn()
    disturbances = [churn, lambda: site.kubectl("scale", "deployment/web", "--replicas=4"), churn]

    def interfere(request, forward):
        if request.is_write and disturbances:
            disturbances.pop()()
        return forward(request)

    with proxying(site.server, interfere) as kubeconfig:
        result = approved.apply(from_text(kubeconfig))
    assert (result.status, disturbances) == ("done", [])
    spec = site.get(deployment("web"))["spec"]
    assert (spec["replicas"], spec["template"]["spec"]["containers"][0]["image"][-1]) == (4, "2")


@pytest.mark.parametrize("race", ["edited", "created", "deleted", "recreated"])
@pytest.mark.parametrize("strategy", ["auto", "two-way"])
def test_a_write_that_lost_a_race_fails_and_stops_the_apply(site, race, strategy):
    if race != "created":
        site.apply(config_map("c", a="1"))
    approved = Approved(site, [config_map("c", a="2"), deployment("later")], strategy=strategy)

    def overtake():
        if race in ("deleted", "recreated"):
            site.kubectl("delete", "configmap/c")
        if race != "deleted":
            site.apply(config_map("c", a="1" if race == "recreated" else "theirs"))

    result = approved.apply(on_start=overtake)
    assert (result.status, states(result)) == ("failed", [("c", "failed"), ("later", "pending")])
    assert "someone else" in result.steps[0].message
    assert (site.get(config_map("c")) or {}).get("data") != {"a": "2"}


def test_a_new_object_of_the_same_name_is_not_deleted(site):
    site.apply(config_map("c"), config_map("kept"))

    def recreate():
        site.kubectl("delete", "configmap/c")
        site.apply(config_map("c"))

    result = Approved(site, [config_map("kept")], [config_map("c")]).apply(on_start=recreate)
    assert states(result) == [("c", "failed")]
    assert site.get(config_map("c"))


@pytest.mark.parametrize("answer", [None, status(504, "Timeout")])
def test_a_write_without_an_answer_is_unknown_and_not_repeated(site, answer):
    writes = []

    def interfere(request, forward):
        reply = forward(request)
        if request.is_write:
            writes.append(request.path)
            return answer
        return reply

    with proxying(site.server, interfere) as kubeconfig:
        result = Approved(site, [config_map("a"), config_map("b")]).apply(from_text(kubeconfig))
    assert (states(result), len(writes)) == ([("a", "unknown"), ("b", "pending")], 1)
    assert (result.status, result.matches) == ("failed", None)


def test_nothing_is_written_that_was_not_journalled(site):
    def database_is_down():
        raise OSError("down")

    with pytest.raises(OSError, match="down"):
        Approved(site, [config_map("c")]).apply(on_start=database_is_down)
    assert site.get(config_map("c")) is None


def test_errors_do_not_quote_secrets(site):
    def interfere(request, forward):
        return (
            status(422, f"no: {request.body} aHVudGVyMjI=")
            if request.is_write
            else forward(request)
        )

    secret = make("v1", "Secret", "s", stringData={"password": "hunter22"})
    with proxying(site.server, interfere) as kubeconfig:
        result = Approved(site, [secret]).apply(from_text(kubeconfig))
    assert states(result) == [("s", "failed")]
    assert "(sensitive)" in result.steps[0].message
    assert not any(form in repr(result) for form in ("hunter22", "aHVudGVyMjI"))


@pytest.mark.parametrize("manager", ["kubectl", "topoplan"])
def test_client_side_history_is_migrated_as_kubectl_does(site, manager):
    env = [{"name": "A", "value": "1"}, {"name": "B", "value": "2"}]
    theirs = Site(site.server)
    for each in (site, theirs):
        each.apply(deployment("web", env=env), client_side=True)
    edited = deployment("web", env=env[:1])
    result = Approved(site, [edited], field_manager=manager).apply()
    theirs.apply(edited, manager=manager)

    def essence(body):
        metadata = body["metadata"]
        owners = {(e["manager"], e["operation"]): e["fieldsV1"] for e in metadata["managedFields"]}
        return body["spec"], owners, LAST_APPLIED in metadata.get("annotations", {})

    assert result.matches, result.checks
    assert not site.plan([edited], field_manager=manager).has_changes
    assert essence(site.get(edited)) == essence(theirs.get(edited))
    assert site.get(edited)["spec"]["template"]["spec"]["containers"][0]["env"] == env[:1]


@pytest.mark.parametrize(("later", "matches"), [({"b": "added"}, True), ({"a": "undone"}, False)])
def test_reading_back_notices_only_what_undoes_the_change(site, later, matches):
    def interfere(request, forward):
        reply = forward(request)
        if request.is_write:
            site.apply(config_map("c", **later), manager="controller")
        return reply

    with proxying(site.server, interfere) as kubeconfig:
        result = Approved(site, [config_map("c", a="1")]).apply(from_text(kubeconfig))
    assert (result.status, result.matches) == ("done", matches)


def test_a_result_that_differs_from_the_plan_is_reported(site):
    def mutate(request, forward):
        if request.is_write:
            request.body = request.body.replace(b'"planned"', b'"mutated"')
        return forward(request)

    with proxying(site.server, mutate) as kubeconfig:
        result = Approved(site, [config_map("c", a="planned")]).apply(from_text(kubeconfig))
    assert result.matches is False
    assert "data.a" in result.checks[0].message


def test_a_crd_that_cannot_be_established_stops_the_apply(site):
    site.install(site.crd("size"))
    clash = site.crd("size")
    clash["metadata"]["name"] = f"others.{site.group}"
    clash["spec"]["names"]["plural"] = "others"
    result = Approved(site, [config_map("later"), clash]).apply()
    assert [step.state for step in result.steps] == ["partial", "pending"]
    assert "already in use" in result.message


def test_a_new_namespaces_default_account_may_appear_first(site):
    fresh = f"{site.namespace}-new"
    account = make("v1", "ServiceAccount", "default", fresh, automountServiceAccountToken=False)
    approved = Approved(site, [account, make("v1", "Namespace", fresh)])

    def controller():
        if approved.journal[-1].position == 1:
            site.server.kubectl("-n", fresh, "create", "serviceaccount", "default")

    result = approved.apply(on_start=controller)
    assert (result.status, result.matches) == ("done", True)


def test_a_throttled_write_gets_through_or_fails_with_its_cause(site):
    refusals = {"a": 3, "b": 1000}

    def interfere(request, forward):
        name = request.path.partition("?")[0].rpartition("/")[2]
        if request.is_write and refusals[name]:
            refusals[name] -= 1
            return status(429, Retry_After="0")
        return forward(request)

    with proxying(site.server, interfere) as kubeconfig:
        result = Approved(site, [config_map("a"), config_map("b")]).apply(from_text(kubeconfig))
    assert states(result) == [("a", "written"), ("b", "failed")]
    assert "429 Too Many Requests" in result.message
    assert site.get(config_map("b")) is None
