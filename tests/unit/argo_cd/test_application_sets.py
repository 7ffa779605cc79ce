"""What an ApplicationSet generates, and what its controller then creates and deletes."""

import json

import pytest

from diffs.inputs.builder import Builder
from diffs.inputs.options import BuildOptions
from diffs.load.sources import open_upload
from diffs.model.limits import Limits
from diffs.planning.planner import make_plan
from diffs.planning.request import PlanInputs
from diffs.report.document import plan_to_json
from diffs.report.markdown import render_markdown
from tests.support.argo_cd import (
    FINALIZER,
    URL,
    after,
    app_spec,
    application,
    application_set,
    cluster_secret,
    effects,
    listed,
    manifest,
    plan_argo,
    said,
)
from tests.support.repositories import CLAIM, codes, intent_of, settings, upload, without

SHOP, EDITED = ({"shop/a.yaml": settings(size=size)} for size in "12")
ON_EACH = app_spec("shop", destination={"server": "{{server}}"})
EVERY_CLUSTER = [{"clusters": {"selector": {"matchLabels": {"tier": "prod"}}}}]


def tenants(*names, path="shop", **more):
    spec = app_spec(path, "{{name}}")
    return SHOP | {"boot/set.yaml": application_set([listed(*names)], "{{name}}", spec, **more)}


def fleet(generators=EVERY_CLUSTER, spec=ON_EACH, name="shop-{{name}}", **more):
    return SHOP | {"boot/set.yaml": application_set(generators, name, spec, **more)}


def generated(generators, text, files=None, **more):
    """Give what a text becomes in each generated Application."""
    name = "{{ .name }}" if more.get("goTemplate") else "{{name}}"
    spec = app_spec("shop", info=[{"name": "text", "value": text}])
    plan = plan_argo(fleet(generators, spec, name, **more) | (files or {}))
    assert not plan.has_errors, plan.diagnostics
    return {
        c.name: c.after["spec"]["info"][0]["value"] for c in plan.changes if c.kind == "Application"
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{{ .size }} {{ .gone }}", "3 <no value>"),
        ('{{ normalize "My_App.EU!" }}', "my-app.eu"),
        ('{{ slugify 12 "Feature/Add more things" }}', "feature-add"),
        ('{{ slugify 10 false "Feature/Add more" }}', "feature-ad"),
        ("{{ toYaml .map }}", 'a:\n- 1\n- "y"\nb: {}'),
        ('{{ (fromYaml "a: 1").a }} {{ fromYamlArray "[a, b]" | join "+" }}', "1 a+b"),
        ('{{ dig "map" "c" "none" . }}', "none"),
    ],
)
def test_go_templates_have_the_controllers_functions(text, expected):
    elements = [{"name": "a", "size": 3, "map": {"b": {}, "a": [1, "y"]}}]
    assert generated([{"list": {"elements": elements}}], text, goTemplate=True) == {"a": expected}


def test_the_plain_syntax_leaves_unknown_names():
    assert generated([listed("a")], "{{ name }}{{other}}{{ .name }}") == {
        "a": "a{{other}}{{ .name }}"
    }


def test_git_files_give_their_content_and_their_place():
    files = {
        "env/eu/prod/config.json": '{"name": "eu", "db": {"size": 3}}',
        "env/us/config.json": '[{"name": "us", "db": {"size": 1}}]',
        "env/old/config.json": '{"name": "old"}',
    }
    patterns = [{"path": "env/*/config.json"}, {"path": "env/old/*", "exclude": True}]
    git = {"repoURL": URL, "files": patterns, "values": {"at": "{{path[1]}}"}}
    text = "{{db.size}} {{path}} {{path.filename}} {{values.at}}"
    expected = {"eu": "3 env/eu/prod config.json eu", "us": "1 env/us config.json us"}
    assert generated([{"git": git}], text, files) == expected


def test_a_matrix_fills_the_first_rows_into_the_second_generator():
    files = {"teams.yaml": "team: red\napps: [{name: a}, {name: b, skip: 'yes'}]"}
    first = {"git": {"repoURL": URL, "files": [{"path": "teams.yaml"}]}}
    selector = {"matchExpressions": [{"key": "skip", "operator": "DoesNotExist"}]}
    second = {"list": {"elementsYaml": "{{ .apps | toJson }}"}, "selector": selector}
    matrix = [{"matrix": {"generators": [first, second]}}]
    assert generated(matrix, "{{ .team }}", files, goTemplate=True) == {"a": "red"}


def test_a_merge_overrides_clusters_by_key():
    files = {f"boot/{n}.yaml": cluster_secret(n, tier="prod", zone=n[0]) for n in ("paris", "oslo")}
    base = {"clusters": EVERY_CLUSTER[0]["clusters"] | {"values": {"size": "1", "at": "{{.name}}"}}}
    elements = [{"name": name, "values": {"size": "9"}} for name in ("oslo", "nowhere")]
    merge = {"mergeKeys": ["name"], "generators": [base, {"list": {"elements": elements}}]}
    text = '{{.values.size}} {{.values.at}} {{.metadata.labels.zone}}{{index .metadata.labels "x"}}'
    found = generated([{"merge": merge}], text, files, goTemplate=True)
    assert found == {"paris": "1 paris p", "oslo": "9 oslo o"}


def test_a_generators_template_and_the_patch_beat_the_sets_template():
    own = {"metadata": {}, "spec": {"project": "", "destination": {"namespace": "own"}}}
    generator = {"list": listed("a")["list"] | {"template": own}}
    patch = "metadata: {finalizers: [x.io/y]}\nspec:\n  project: other\n  syncPolicy: null"
    plan = plan_argo(fleet([generator], app_spec("shop"), templatePatch=patch))
    body = after(plan, "Application", "shop-a")
    assert body["metadata"]["finalizers"] == ["x.io/y", FINALIZER]
    assert body["spec"] == app_spec("shop", "own", syncPolicy=None)


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("sync", ["create c", "delete a", "update b"]),
        ("create-update", ["create c", "forget a", "update b"]),
        ("create-delete", ["create c", "delete a"]),
        ("create-only", ["create c", "forget a"]),
    ],
)
def test_applications_sync_limits_what_the_controller_does(policy, expected):
    more, other = {"syncPolicy": {"applicationsSync": policy}}, {"next/a.yaml": settings(size="2")}
    plan = plan_argo(
        tenants("b", "c", path="next", **more) | other, tenants("a", "b", **more) | other
    )
    changes = [c for c in plan.changes if c.action != "unchanged"]
    assert sorted(f"{c.action} {c.name}" for c in changes if c.kind == "Application") == expected
    below = sorted(f"{c.action} {c.namespace}" for c in changes if c.kind == "ConfigMap")
    assert below == [one for one in expected if not one.startswith("forget")]


def test_a_deleted_set_takes_its_applications_along_whatever_they_are_marked():
    marked = json.dumps({"argocd.argoproj.io/sync-options": "Delete=false"})
    text = tenants("a", syncPolicy={"applicationsSync": "create-only"})["boot/set.yaml"].replace(
        '"metadata": {"name": "{{name}}"',
        f'"metadata": {{"annotations": {marked}, "name": "a"',
    )
    rest = SHOP | {"boot/other.yaml": settings("other")}
    expected = ["delete Application a", "delete ApplicationSet fleet", "delete ConfigMap settings"]
    assert effects(plan_argo(rest, rest | {"boot/set.yaml": text})) == expected


def test_a_renamed_set_recreates_its_applications_objects():
    old, new = (tenants("a", set_name=name) | {"shop/a.yaml": CLAIM} for name in ("old", "new"))
    assert "replace PersistentVolumeClaim uploads" in effects(plan_argo(new, old))


def test_a_template_error_fails_its_set_alone():
    other = {"boot/other.yaml": application("other", "shop")}
    broken = tenants("b", goTemplate=True, goTemplateOptions=["missingkey=error"])
    broken["boot/set.yaml"] = broken["boot/set.yaml"].replace("{{name}}", "{{.gone}}")
    plan = plan_argo(broken | other | EDITED, tenants("a") | other)
    assert effects(plan) == ["update ApplicationSet fleet", "update ConfigMap settings"]
    assert 'no entry for key "gone"' in said(plan, "unknown-build")


def test_a_repeated_name_is_skipped():
    plan = plan_argo(tenants("a", "b", "b"), tenants("a"))
    assert effects(plan) == ["update ApplicationSet fleet"]
    assert "generates b more than once" in said(plan, "duplicate-application")


def test_too_many_applications_are_refused():
    def square(key):
        sides = [{"list": {"elements": [{k: str(n)} for n in range(70)]}} for k in (key, key * 2)]
        return {"matrix": {"generators": sides}}

    plan = plan_argo(fleet([{"matrix": {"generators": [square("a"), square("b")]}}]), tenants("a"))
    assert "more than 5,000 Applications" in said(plan, "unknown-build")
    assert effects(plan) == ["update ApplicationSet fleet"]


def test_without_secrets_the_edit_is_shown_on_unknown_clusters():
    plan = plan_argo(fleet() | EDITED, fleet())
    assert effects(plan) == ["unknown clusters of fleet: update ConfigMap settings"]
    assert codes(plan) == [("error", "unknown-clusters")]
    assert "--current" in said(plan, "unknown-clusters")
    assert not plan_argo(fleet() | {"other.yaml": "a: 1"}, fleet()).has_errors


def test_the_folders_suggest_the_labels_of_unknown_clusters():
    spec = app_spec("env/{{metadata.labels.env}}", destination={"server": "{{server}}"})
    old = fleet(spec=spec) | {f"env/{name}/a.yaml": settings() for name in ("prod", "test")}
    plan = plan_argo(old | {"env/prod/a.yaml": settings(size="2")}, old)
    assert effects(plan) == ["unknown clusters of fleet (prod): update ConfigMap settings"]
    removed = plan_argo(without(old, "env/prod"), old)
    assert (effects(removed), codes(removed)) == ([], [("error", "unknown-clusters")])


@pytest.mark.parametrize(
    "hidden",
    [
        cluster_secret("oslo", tier="prod").replace('"oslo"', '"ENC[AES256_GCM,data:x,type:str]"'),
        manifest(
            "external-secrets.io/v1",
            "ExternalSecret",
            "oslo",
            spec={
                "target": {
                    "template": {
                        "metadata": {"labels": {"argocd.argoproj.io/secret-type": "cluster"}}
                    }
                }
            },
        ),
    ],
)
def test_a_secret_that_cannot_be_read_leaves_the_clusters_incomplete(hidden):
    old = fleet() | {"boot/paris.yaml": cluster_secret("paris", tier="prod"), "boot/b.yaml": hidden}
    plan = plan_argo(old | EDITED, old)
    assert "paris: update ConfigMap settings" in effects(plan)
    assert said(plan, "unknown-clusters")


def test_the_first_cluster_secret_ends_the_doubt():
    plan = plan_argo(fleet() | {"boot/paris.yaml": cluster_secret("paris", tier="prod")}, fleet())
    assert "paris: create ConfigMap settings" in effects(plan)
    assert not plan.has_errors


def test_secrets_that_no_root_deploys_count_and_are_covered_by_an_approval():
    secrets = {
        "clusters/paris.yaml": cluster_secret("paris", tier="prod"),
        "clusters/stray.yaml": cluster_secret("stray", {"namespace": "other"}, tier="prod"),
    }
    old = fleet() | secrets
    assert effects(plan_argo(old | EDITED, old)) == ["paris: update ConfigMap settings"]
    moved = old | {"clusters/paris.yaml": cluster_secret("paris", tier="test")}
    options = {"roots": ("boot",), "repo_urls": (URL,)}
    assert intent_of(moved, **options) != intent_of(old, **options)


def test_a_snapshot_supplies_clusters_and_none_of_their_credentials():
    copy = {"kubectl.kubernetes.io/last-applied-configuration": '{"other": "made-up-copy-8812"}'}
    secret = cluster_secret("paris", {"annotations": copy}, tier="prod")
    spec = app_spec("shop", destination={"server": "{{.server}}"}, info=[{"value": "{{toJson .}}"}])
    files = fleet(spec=spec, name="shop-{{.name}}", goTemplate=True)
    sides = {"desired": files | EDITED, "base": files, "current": {"clusters.yaml": secret}}
    options = BuildOptions(roots=("boot",), repo_urls=(URL,))
    built = Builder().build_all({name: upload(side) for name, side in sides.items()}, options)
    plan = make_plan(PlanInputs(**built))
    assert "paris: update ConfigMap settings" in effects(plan)
    assert not plan.has_errors
    assert "made-up" not in json.dumps(plan_to_json(plan))
    server = after(plan, "Application", "shop-paris")["spec"]["destination"]["server"]
    assert server == "https://paris.k8s.example:6443"


def test_a_clusters_name_and_server_stay_readable():
    new = fleet() | {"boot/a.yaml": cluster_secret("Prod_eu-1", tier="prod")}
    plan = plan_argo(new, fleet([listed()]))
    assert "Prod_eu-1: create ConfigMap settings" in effects(plan)
    assert "(sensitive)" not in json.dumps([c.after for c in plan.changes if c.kind != "Secret"])


def test_a_secret_in_a_generators_file_stays_hidden():
    git = [{"git": {"repoURL": URL, "files": [{"path": "env/*.yaml"}]}}]
    files = fleet(git, app_spec("shop", info=[{"name": "a", "value": "x {{password}}"}]))
    plan = plan_argo(files | {"env/a.yaml": "name: a\npassword: made-up-wren-7710"}, files)
    assert "create Application shop-a" in effects(plan)
    assert "made-up-wren" not in json.dumps(plan_to_json(plan))


def test_a_service_is_unknown_only_where_the_edit_may_reach_it():
    spec = app_spec("shop", "pr-{{number}}", source={"targetRevision": "{{head_sha}}"})
    old = fleet([{"pullRequest": {"github": {"owner": "a", "repo": "b"}}}], spec, "pr-{{number}}")
    plan = plan_argo(old | EDITED, old)
    assert (effects(plan), "pullRequest" in said(plan, "unknown-generator")) == ([], True)
    assert not plan_argo(old | {"other/a.yaml": settings()}, old).has_errors


def test_a_service_that_replaces_a_list_implies_no_deletion():
    plan = plan_argo(fleet([{"plugin": {"configMapRef": {"name": "a"}}}]), tenants("a"))
    assert effects(plan) == ["update ApplicationSet fleet"]
    assert said(plan, "unknown-generator")


def test_an_edit_to_what_a_failing_set_deploys_reports_the_failure():
    old = fleet([{"matrix": {"generators": [listed("a")]}}])
    assert "exactly two" in said(plan_argo(old | EDITED, old, roots=()), "unknown-build")
    assert not plan_argo(old | {"other.yaml": "a: 1"}, old).has_errors


def test_an_edit_to_the_file_of_a_failing_generator_reports_the_failure():
    files = {"git": {"repoURL": URL, "revision": "HEAD", "files": [{"path": "envs/*"}]}}
    broken = application_set([files], '{{fail "no"}}', app_spec("shop"), goTemplate=True)
    new, old = ({"boot/set.yaml": broken, "envs/a.yaml": f"size: {size}"} for size in "21")
    assert "the template fails" in said(plan_argo(new, old), "unknown-build")


def test_the_limit_holds_for_all_sets_together():
    second = application_set([listed("d", "e", "f")], "{{name}}", app_spec("shop"), "second")
    plan = plan_argo(tenants("a", "b", "c") | {"boot/z.yaml": second}, limits=Limits(max_files=20))
    assert "more than 5 Applications with the other sets" in said(plan, "unknown-build")


def test_a_cluster_with_a_new_server_is_a_warning():
    old = fleet() | {"boot/a.yaml": cluster_secret("paris", tier="prod")}
    new = old | {"boot/a.yaml": old["boot/a.yaml"].replace("paris.k8s", "lyon.k8s")}
    assert "lyon.k8s.example" in said(plan_argo(new, old), "server-changed")


def test_markdown_starts_with_the_clusters_and_sets_the_odd_one_apart():
    secrets = {f"boot/{n}.yaml": cluster_secret(f"edge-{n}", tier="prod") for n in range(12)}
    extra = application("extra", "extra", destination={"server": None, "name": "edge-7"})
    old = fleet() | secrets | {"boot/extra.yaml": extra, "extra/a.yaml": settings("extra")}
    plan = plan_argo(old | EDITED | {"extra/b.yaml": CLAIM}, old)
    scopes = render_markdown(plan).split("### ")[1]
    assert scopes.startswith("Scopes")
    assert "| 11 scopes (edge-0, edge-1, edge-10 and 8 more) | 1 to update |" in scopes
    assert "| edge-7 | 1 to update, 1 to create | Application argocd/" in scopes


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_give_the_same_plan(encoding):
    git = {"git": {"repoURL": URL, "files": [{"path": "env/*.yaml"}]}}
    files = fleet([{"matrix": {"generators": [*EVERY_CLUSTER, git]}}], name="{{name}}-{{app}}") | {
        "clusters/paris.yaml": cluster_secret("paris", tier="prod"),
        "env/a.yaml": "app: web\nsize: 1\n",
        "shop/.argocd-source.yaml": "directory:\n  exclude: b.yaml\n",
        "shop/b.yaml": settings("excluded"),
        "shop/c.yaml": "# +argocd:skip-file-rendering\n" + settings("skipped"),
    }
    saved = [(name, text.replace("\n", "\r\n").encode(encoding)) for name, text in files.items()]
    options = BuildOptions(roots=("boot",), repo_urls=(URL,))
    plan = make_plan(PlanInputs(**Builder().build_all({"desired": open_upload(saved)}, options)))
    assert effects(plan) == effects(plan_argo(files))
    assert [one for one in effects(plan) if "ConfigMap" in one] == [
        "paris: create ConfigMap settings"
    ]


def test_the_last_cluster_secret_takes_its_application_along():
    plan = plan_argo(fleet(), fleet() | {"boot/paris.yaml": cluster_secret("paris", tier="prod")})
    assert effects(plan) == [
        "delete Application shop-paris",
        "delete Secret cluster-paris",
        "paris: forget ConfigMap settings",
    ]
    assert not plan.has_errors
