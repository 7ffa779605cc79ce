import pytest

from diffs.assess.ignore import parse_rules
from diffs.assess.risks import RULES
from diffs.assess.risks.machines import MACHINE_RULES
from diffs.assess.summarise import summarise
from diffs.model.change import Change, Conflict
from diffs.model.errors import InputError
from diffs.model.fleet import MachineGroup, Owner
from diffs.model.plan import Basis, Plan
from diffs.model.provenance import Origin
from tests.support.needs import REPOSITORY
from tests.support.objects import config_map, deployment, env, named
from tests.support.plans import plan_of

RBAC = "rbac.authorization.k8s.io/v1"


def role(*verbs):
    return named(
        RBAC, "Role", "r", rules=[{"apiGroups": [""], "resources": ["pods"], "verbs": verbs}]
    )


def binding(*users):
    subjects = [{"kind": "User", "name": user} for user in users]
    return named(RBAC, "RoleBinding", "b", roleRef={"kind": "Role", "name": "r"}, subjects=subjects)


def service(kind, **spec):
    return named("v1", "Service", "s", spec={"type": kind, "ports": [{"port": 80}], **spec})


def machine_pool(replicas):
    return named("cluster.x-k8s.io/v1beta2", "MachinePool", "p", spec={"replicas": replicas})


def volume(policy):
    spec = {
        "capacity": {"storage": "1Gi"},
        "accessModes": ["ReadWriteOnce"],
        "hostPath": {"path": "/v"},
    }
    return named(
        "v1", "PersistentVolume", "v", spec=spec | {"persistentVolumeReclaimPolicy": policy}
    )


@pytest.mark.parametrize(
    ("before", "after", "rules"),
    [
        (named("v1", "Namespace", "shop"), None, ["namespace-deleted"]),
        (named("v1", "PersistentVolumeClaim", "data"), None, ["volume-deleted"]),
        (
            named("apiextensions.k8s.io/v1", "CustomResourceDefinition", "a.b.c"),
            None,
            ["definition-deleted"],
        ),
        (named("cluster.x-k8s.io/v1beta2", "Cluster", "c"), None, ["cluster-deleted"]),
        (named("networking.k8s.io/v1", "NetworkPolicy", "deny"), None, ["exposed"]),
        (config_map(), None, ["deleted"]),
        (volume("Retain"), volume("Delete"), ["volume-unprotected"]),
        (deployment(), deployment(replicas=0), ["scaled-to-zero"]),
        (deployment(), deployment(replicas=5), []),
        (deployment(replicas=5), deployment(replicas=1), []),
        (machine_pool(3), machine_pool(1), ["machines-scaled-down"]),
        (machine_pool(3), machine_pool(0), ["scaled-to-zero"]),
        (machine_pool(3), machine_pool(4), []),
        (deployment(), deployment(image="b"), ["pods-restarted"]),
        (
            deployment(),
            deployment(securityContext={"privileged": True}),
            ["privileged", "pods-restarted"],
        ),
        (
            deployment(securityContext={"runAsNonRoot": True}),
            deployment(),
            ["privileged", "pods-restarted"],
        ),
        (deployment(pod={"hostPID": True}), deployment(pod={"hostPID": True}, replicas=3), []),
        (role("get"), role("get", "delete"), ["rbac-widened"]),
        (role("*"), role("get", "delete"), []),
        (binding("a"), binding("a", "b"), ["rbac-widened"]),
        (binding("a", "b"), binding("a"), []),
        (service("ClusterIP"), service("LoadBalancer"), ["exposed"]),
        (
            service("LoadBalancer", loadBalancerSourceRanges=["192.0.2.0/24"]),
            service("LoadBalancer"),
            ["exposed"],
        ),
        *(
            (*(service("LoadBalancer", loadBalancerSourceRanges=r) for r in (old, new)), rules)
            for old, new, rules in (
                ([], ["10.0.0.0/8"], []),
                (["10.0.0.0/8"], ["10.1.0.0/16"], []),
                (["10.1.0.0/16"], ["10.0.0.0/8"], ["exposed"]),
                (["10.0.0.0/8"], ["2001:db8::/32"], ["exposed"]),
            )
        ),
        (service("LoadBalancer"), service("ClusterIP"), ["load-balancer-released"]),
    ],
)
def test_risks_of_manifests(before, after, rules):
    assert [risk.rule for risk in plan_of(after or "", before).risks] == rules


@pytest.mark.parametrize(
    ("action", "facts", "message"),
    [
        (
            "delete",
            {"details": {"external_resource": "destroyed"}},
            "Destroys the cloud resource behind Bucket b.",
        ),
        (
            "delete",
            {"details": {"external_resource": "orphaned"}},
            "Stops managing Bucket b; the cloud resource stays.",
        ),
        (
            "update",
            {"details": {"external_name": {}}},
            "Points Bucket b at another cloud resource by changing the external name.",
        ),
        (
            "update",
            {"conflicts": (Conflict("hpa", ".spec.replicas"),)},
            "Overwrites the replica count of Bucket b, set by hpa.",
        ),
    ],
)
def test_risks_of_what_other_parts_report(action, facts, message):
    change = Change(
        "b", "example.com/v1", "Bucket", None, "b", action, Origin(), "emulated", **facts
    )
    assert [risk.message for risk in summarise(Plan(Basis(), (change,))).risks] == [message]


def test_the_headline_counts_machines_and_clusters():
    def cluster(name, *fates):
        groups = tuple(MachineGroup("MachineDeployment", "w", 3, fate) for fate in fates)
        return Owner("cluster-api", name, "Cluster", "fleet", name, None, "changed", groups=groups)

    owners = (
        cluster("a", "replaced", "replaced"),
        cluster("b", "replaced", "removed"),
        cluster("c", "kept"),
    )
    plan = summarise(Plan(Basis(), owners=owners))
    assert (
        plan.headline
        == "Replaces 9 machines in 2 of 3 clusters and removes 3 machines in 1 cluster"
    )
    assert [risk.rule for risk in plan.risks] == ["machines-removed", "machines-replaced"]


def test_every_rule_is_in_the_manual():
    manual = (REPOSITORY / "docs" / "risks.md").read_text()
    assert not [
        rule for rule in (*RULES, *MACHINE_RULES) if f"| `{rule[0]}` | {rule[1]} |" not in manual
    ]


def test_one_edit_is_shown_once_and_the_odd_one_stands_out():
    base = [deployment(f"d{n}") for n in range(6)]
    plan = plan_of([deployment(f"d{n}", image="new" if n else "odd") for n in range(6)], base)
    (repeat,) = plan.repeats
    assert (len(repeat.addresses), repeat.after, repeat.exceptions) == (
        5,
        "new",
        ("Deployment.apps/default/d0",),
    )
    assert [(image.after, len(image.addresses)) for image in plan.images] == [
        ("odd", 1),
        ("new", 5),
    ]
    assert [risk.message for risk in plan.risks] == [
        "Restarts the pods of 6 Deployments (default/d0, default/d1 and 4 more)."
    ]


def test_ignore_rules_mark_fields_but_never_a_deletion_or_the_flags():
    rules = parse_rules("""
        - {kind: Deploy*, path: "spec.template.spec.containers[*].env[name=BUILD]"}
        - {kind: ConfigMap}
    """)
    base = [deployment(env=env(BUILD="1", MODE="a")), config_map(a="1"), config_map("gone")]
    plan = plan_of(
        [deployment(env=env(BUILD="2", MODE="b")), config_map(a="2")], base, ignore=rules
    )
    marks = [
        (change.ignored, [field.ignored for field in change.fields]) for change in plan.changes
    ]
    assert marks == [(False, [True, False]), (True, [True]), (False, [])]
    assert plan.summary["update"] == 2


def test_a_rule_by_manager_marks_the_fields_that_it_owns():
    stored = deployment(replicas=9)
    owner = {"manager": "autoscaler", "operation": "Update", "apiVersion": "apps/v1"}
    stored["metadata"]["managedFields"] = [
        owner | {"fieldsType": "FieldsV1", "fieldsV1": {"f:spec": {"f:replicas": {}}}}
    ]
    plan = plan_of(
        deployment(image="b"), current=stored, ignore=parse_rules("ignore:\n- manager: auto*")
    )
    assert [field.path for field in plan.changes[0].fields if field.ignored] == [
        ("spec", "replicas")
    ]
    assert plan.blocked


@pytest.mark.parametrize(
    "text", ["- kind: A\n- knd: B", "- kind: A\n- {}", "- kind: A\n- path: 'a[b'"]
)
def test_a_faulty_rule_names_its_line(text):
    with pytest.raises(InputError, match=r"^rules\.yaml:2: "):
        parse_rules(text, "rules.yaml")


@pytest.mark.parametrize(("labels", "ignored"), [({"a": "1"}, True), ({"a": "1", "b": "2"}, False)])
def test_a_rule_covers_a_new_map_only_if_it_covers_all_of_it(labels, ignored):
    labelled = config_map()
    labelled["metadata"]["labels"] = labels
    plan = plan_of(labelled, config_map(), ignore=parse_rules("- path: metadata.labels.a"))
    assert plan.changes[0].ignored is ignored
