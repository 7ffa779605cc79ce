"""A regenerated Secret on a real API server."""

from diffs.applying.apply import apply_plan
from diffs.planning.planner import Planner
from diffs.report.document import dump
from tests.support.live import Site, deployment
from tests.support.overlays import built, comparable, write_tree

KEY = b"k" * 32


def tree(password):
    app = deployment("web", envFrom=[{"secretRef": {"name": "db"}}])
    generator = f"secretGenerator: [{{name: db, literals: [USER=me, PASSWORD={password}]}}]"
    return {
        "kustomization.yaml": f"resources: [app.json]\n{generator}",
        "app.json": comparable(app),
    }


def test_the_plan_hides_the_hash_and_the_apply_uses_it(api_server, tmp_path):
    site = Site(api_server)
    old, new = (built(tree(password)).resources for password in ("first-one", "second-one"))
    site.apply(*(resource.body for resource in old))
    inputs, options = site.inputs(write_tree(tmp_path, tree("second-one"))), site.options()
    planner = Planner(inputs, options)
    findings = planner.run()
    plan = planner.finish([findings])
    secret = plan.changes[0]
    assert (secret.action, secret.name) == ("replace", "db-(hash)")
    assert {field.path for field in secret.fields} == {("data", "PASSWORD"), ("metadata", "name")}
    assert secret.details["restarts"] == [plan.changes[1].address]

    journal, effect = [], planner.digests([findings], KEY).effect
    result = apply_plan(
        inputs, options, site.connect(), effect=effect, key=KEY, journal=journal.append
    )
    assert result.status == "done"
    for resources in (old, new):
        assert site.get(resources[0].body)
        assert resources[0].name not in f"{dump(plan)} {result} {journal}"
