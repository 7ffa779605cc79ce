"""An apply does what a paired plan says: it replaces a renamed object, and keeps a moved one."""

from diffs.applying.apply import apply_plan
from diffs.planning.planner import Planner
from tests.support.live import Site, config_map, deployment, make

KEY = b"k" * 32


def applied(site, desired, base):
    """Plan and apply, and return the action of each change in the plan."""
    inputs, options = site.inputs(desired, base), site.options()
    planner = Planner(inputs, options)
    effect = planner.digests([planner.run()], KEY).effect
    result = apply_plan(
        inputs, options, site.connect(), effect=effect, key=KEY, journal=lambda step: None
    )
    assert result.status == "done", result.message
    return {change.name: change.action for change in result.plan.changes}


def names(site, resource):
    return site.kubectl("get", resource, "-o", "jsonpath={.items[*].metadata.name}").stdout.split()


def test_a_replacement_creates_the_new_object_and_deletes_the_old(api_server):
    def side(name):
        return [
            config_map(name, a=name),
            deployment("web", envFrom=[{"configMapRef": {"name": name}}]),
        ]

    site = Site(api_server)
    site.apply(*side("app-2456789bcd"))
    actions = applied(site, side("app-dcb9876542"), side("app-2456789bcd"))
    assert actions == {"app-dcb9876542": "replace", "web": "update"}
    assert names(site, "configmaps") == ["app-dcb9876542"]


def test_an_object_in_its_new_api_group_is_updated_in_place(api_server):
    def ingress(port):
        backend = {"service": {"name": "web", "port": {"number": port}}}
        return make("networking.k8s.io/v1", "Ingress", "web", spec={"defaultBackend": backend})

    site = Site(api_server)
    site.apply(ingress(80))
    uid = site.get(ingress(80))["metadata"]["uid"]
    old = make("extensions/v1beta1", "Ingress", "web", spec={"backend": {"servicePort": 80}})
    assert applied(site, [ingress(81)], [old]) == {"web": "update"}
    assert site.get(ingress(81))["metadata"]["uid"] == uid
