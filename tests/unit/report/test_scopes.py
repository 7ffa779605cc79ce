import re

import orjson
import pytest

from diffs.model.diagnostic import Diagnostic
from diffs.model.plan import Basis, Plan
from diffs.model.scopes import Scope, name_scopes
from diffs.report.grouping import group_changes
from diffs.report.html import render_html, stream_html
from diffs.report.html.links import WithinFile
from diffs.report.html.overview import Review
from diffs.report.markdown import render_markdown
from diffs.report.overview.build import load_overview, overview_of
from diffs.report.text import render_text
from tests.support.fleets import Fleet
from tests.support.needs import REPOSITORY
from tests.support.objects import named
from tests.support.pages import MARKUP, config_map, deployment, parse, secret
from tests.support.plans import plan_of
from tests.support.scopes import applied, joined, repository_plan


@pytest.fixture(scope="module")
def plan():
    return repository_plan()


def test_text_names_the_scopes_first_and_only_counts_the_untouched(plan):
    lines = render_text(plan).splitlines()
    assert lines[1].startswith("Built 5 roots (clusters/dev, clusters/staging and 3 more). Comp")
    assert lines[3:8] == [
        "Scopes",
        "  broken   could not be built; 1 error",
        "  dev      1 to delete, 1 to update",
        "      through HelmRelease shop/release",
        "  prod-eu  1 to update",
    ]
    assert "  1 scope built with no changes, and 300 scopes not reached by the edit." in lines
    assert not [line for line in lines if "idle" in line]


@pytest.mark.parametrize("render", [render_text, render_markdown])
def test_a_shared_edit_is_shown_once_with_its_odd_ones_and_its_chain(plan, render):
    text = render(plan).replace("&gt;", ">")
    assert len(re.findall(r"\+[ -]+image: shop/web:2", text)) == 1
    assert re.findall(r"(?:==|####) In ([\w ,-]+\w)", text) == [
        "dev",
        "dev, prod-eu and staging",
        "prod-us",
    ]
    assert "Changed differently in prod-us" in text
    assert "Not changed in pinned" in text
    assert "Applied through Kustomization shop/apps -> HelmRelease shop/release." in text


def test_the_file_groups_by_scope_and_its_links_all_land(plan):
    page = parse(render_html(plan))
    assert page.all(".section")[0]["id"] == "scopes"
    assert page.texts("#scopes b") == ["broken", "dev", "prod-eu", "prod-us", "staging"]
    assert page.texts("#unread li") == ["README.md"]
    assert page.texts("h3")[:3] == ["In dev", "In dev, prod-eu and staging", "In prod-us"]
    assert sum("open" in card.attributes for card in page.all(".change")) == 3
    assert page.texts(".chain")[1] == (
        "Applied through Kustomization shop/apps → HelmRelease shop/release → Deployment web"
    )
    assert page.texts(".tree .objects a")[:2] == ["✕delete shop/old", "~update shop/web"]
    ids = {f"#{e['id']}" for e in page.walk() if "id" in e.attributes}
    assert {link["href"] for link in page.all("a")} <= ids


def test_an_object_created_alike_in_two_scopes_is_one_edit():
    plans = {name: plan_of(config_map("c", v=v)) for name, v in zip("abc", "112", strict=True)}
    shared, odd = group_changes(joined(plans)).edits
    assert (shared.scopes, shared.odd_ones) == (("a", "b"), odd.changes)


def test_secrets_that_only_look_alike_are_not_called_the_same():
    plans = {name: plan_of(secret("s", password=f"hunter2-{name}")) for name in "ab"}
    assert "The same edit, apart from hidden values, in each of these 2" in render_text(
        joined(plans)
    )


def test_an_object_that_is_in_fewer_scopes_than_its_edit_says_where():
    def edited(*names):
        return plan_of(*([config_map(name, v=v) for name in names] for v in "21"))

    text = render_text(joined({"a": edited("x", "y"), "b": edited("y")}))
    assert "~ update ConfigMap/shop/x in a (" in text
    assert "The same edit in 1 more object, across 2 scopes:\n      ConfigMap/shop/y\n" in text


def test_a_cluster_in_two_scopes_has_two_rows_with_its_own_reasons():
    fleet = Fleet("east")
    base = fleet.objects()
    fleet.swap_worker_image("os:2")
    rolled = plan_of(fleet.objects(), base)
    twice = joined({"dev": rolled, "prod": rolled})
    one, two = (parse(render_html(plan)) for plan in (rolled, twice))
    assert two.texts("#clusters .scope") == ["dev", "prod"]
    assert two.texts("#clusters .reasons") == one.texts("#clusters .reasons") * 2
    assert two.texts("#stages li p") == ["4 worker groups in 2 clusters."]
    assert len(re.findall(r"^  prod::\S+/east ", render_text(twice), re.MULTILINE)) == 2


def test_owners_that_apply_each_other_end_the_chain():
    objects = [named("example.com/v1", "Sync", name) for name in "ab"]
    page = parse(render_html(applied(plan_of(objects), a="b", b="b")))
    assert page.texts(".chain") == ["Applied through Sync default/b → Sync a"]
    assert page.texts("#applications li") == ["Sync default/b+create 2"]


def test_a_scope_or_file_name_stays_text():
    name = f"{MARKUP}\u202e"
    edited = plan_of(deployment("web", "a:2"), deployment("web", "a:1"))
    failure = Diagnostic("error", "build", name)
    plans = {name: edited, "b": edited}
    plan = joined(plans, Scope(f"{name}2", "untouched"), unread=(name,), diagnostics=[failure])
    html = render_html(plan, name)
    assert not parse(html).all("img")
    assert "<img" not in render_markdown(plan)
    assert "\u202e" not in html + render_markdown(plan) + render_text(plan)


def test_every_format_shows_the_same_four_edits_of_the_cluster_api_example():
    example = REPOSITORY / "dashboard/demo/examples/10-cluster-api"
    plan = plan_of(example / "desired", example / "base")
    assert len(re.findall(r"^(~|-/\+) ", render_text(plan), re.MULTILINE)) == 4
    assert render_markdown(plan).count("<details>") == 4
    assert sum("open" in card.attributes for card in parse(render_html(plan)).all(".change")) == 4


def test_a_label_on_every_kind_is_one_edit_and_a_long_export_comes_in_chunks():
    def labelled(version):
        objects = [named("v1", k, f"n{n}") for k in ("ConfigMap", "Secret") for n in range(105)]
        return [o | {"metadata": o["metadata"] | {"labels": {"v": version}}} for o in objects]

    plan = plan_of(labelled("new"), labelled("old"))
    assert render_text(plan).count("v: new") == render_markdown(plan).count("v: new") == 1
    chunks = list(stream_html(plan))
    assert len(chunks) > 3
    page = parse("".join(chunks))
    assert [len(page.all(part)) for part in (".change", ".diff", ".see")] == [210, 201, 9]


def test_a_stored_overview_may_lack_sections_or_have_new_ones(plan):
    stored = orjson.loads(orjson.dumps(overview_of(plan, group_changes(plan))[0]))
    for key in stored:
        older = {name: value for name, value in stored.items() if name != key} | {"later": 1}
        assert load_overview(older).keys() > stored.keys()
    review = Review(load_overview({"headline": "Old"}), WithinFile())
    assert "Old" in str(review.verdict())
    assert f"{review.urgent()}{review.details()}{review.tree()}" == ""


def test_an_error_names_its_object_once_and_markdown_keeps_the_message():
    def failing(*names):
        errors = (Diagnostic("error", "rejected", "No good.", f"Job/{name}") for name in names)
        return Plan(Basis(), diagnostics=tuple(errors))

    shared = joined({"a": failing("x"), "b": failing("x")})
    assert "  Job/x in a and b: No good." in render_text(shared)
    many = joined({"a": failing(*range(200)), "b": failing()})
    assert "Job/199 in a: No good." in render_text(many)
    assert "and 197 more: No good." in render_markdown(many)


def test_a_long_list_of_scopes_names_their_folder_once():
    names = [f"common/istio-install/overlays/{name}" for name in "abcdef"]
    assert (
        name_scopes(["base", *names], 6)
        == "base and common/istio-install/overlays/{a, b, c, d, e, f}"
    )
    assert name_scopes(names) == "6 scopes (common/istio-install/overlays/{a, b, c} and 3 more)"
    assert name_scopes(["x/c", "x/a", None, "x/b"]) == "x/a, x/b and x/c"
