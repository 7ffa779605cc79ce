import subprocess
import sys
from dataclasses import replace

import orjson
import pytest

from diffs.model.change import Change, FieldChange
from diffs.model.plan import Basis, Plan
from diffs.model.provenance import Origin
from diffs.report.grouping import group_changes
from diffs.report.html import render_html, words
from diffs.report.overview.listing import Lister
from diffs.report.remarks import remarks
from diffs.report.sections import sections
from tests.support.fleets import Fleet
from tests.support.needs import REPOSITORY
from tests.support.pages import MARKUP, config_map, deployment, long_file, marked_up, parse, secret
from tests.support.plans import plan_of
from tests.support.repositories import plan_edit, settings


def page_of(desired, base=None, **options):
    return parse(render_html(plan_of(desired, base, **options)))


def rolled_fleet(size):
    fleet = Fleet(*(f"c{n:03}" for n in range(size)))
    base = fleet.objects()
    fleet.swap_worker_image("os:2")
    return plan_of(fleet.objects(), base)


def test_a_changed_line_has_its_words_marked_its_path_above_and_its_source_below():
    page = page_of(deployment("web", "shop/web:1.5"), deployment("web", "shop/web:1.4"))
    assert (page.texts(".diff del mark"), page.texts(".diff ins mark")) == (["4"], ["5"])
    assert page.texts(".path") == ["spec.template.spec.containers[name=app].image"]
    (why,) = page.texts(".diff .why")
    assert why.startswith("Source desired.yaml:")
    assert page.texts(".change .flags") == ["HasChanges yes HasSpecChanges yes"]


def test_a_changed_secret_is_marked_though_both_sides_read_the_same():
    html = render_html(
        plan_of(
            secret("db", user="shop-admin", password="second-hunter2"),
            secret("db", user="shop-admin", password="first-hunter2"),
        )
    )
    page = parse(html)
    assert page.texts(".diff del") == page.texts(".diff ins") == ["password: (sensitive)"]
    assert page.texts(".diff ins mark") == ["(sensitive)"]
    assert "hunter2" not in html


def test_the_file_stands_alone_and_its_links_all_land():
    page = parse(render_html(rolled_fleet(12)))
    elements = list(page.walk())
    assert not page.all("script") + page.all("link") + page.all("img")
    assert not [
        name for e in elements for name in e.attributes if name.startswith(("hx-", "style"))
    ]
    ids = [e["id"] for e in elements if "id" in e.attributes]
    assert len(ids) == len(set(ids))
    assert {link["href"] for link in page.all("a")} <= {f"#{name}" for name in ids}
    assert len(page.all("#clusters tbody tr")) == 12


def test_rendering_does_not_import_django():
    code = "import sys, diffs.report.html; sys.exit('django' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_markup_stays_text():
    page = parse(render_html(plan_of(marked_up("2"), marked_up("1")), MARKUP))
    assert not page.all("img")
    assert page.texts("h1") == [MARKUP]
    assert any(MARKUP in name for name in page.texts(".name"))


def test_a_fleet_shows_its_machines_stages_and_a_folded_topology():
    page = parse(render_html(rolled_fleet(5)))
    assert page.texts("#clusters .groups")[0] == "control plane 3 kept a 2 replaced b 2 replaced"
    assert page.texts("#stages h3") == ["Stage 1 20 machines"]
    assert len(page.all("#topology .members li")) == 5
    assert "~MachineDeployment 10 to update" in page.texts("#topology .chip")


def test_a_composition_edit_leads_with_what_it_destroys():
    example = REPOSITORY / "dashboard/demo/examples/20-crossplane"
    page = page_of(example / "desired", example / "base")
    assert page.texts(".findings li")[0].startswith("criticalDestroys the cloud resource")
    assert page.texts(".remarks li")[0] == "The external resource is destroyed with it."
    assert "1 to delete" in page.texts("#composites tbody tr")[0]


def test_pending_resources_moves_and_drift_have_sections():
    def change(address, action, **details):
        return Change(
            address, None, "k", None, address, action, Origin(), "server", details=details
        )

    drifted = change("k.c", "update")
    drifted.fields = (FieldChange(("size",), "change", "s", "xl"),)
    changes = (
        change("a", "create", pending="no id yet"),
        change("k.b", "unchanged", previous_address="k.a"),
    )
    page = parse(render_html(Plan(Basis(), changes, drift=(drifted,))))
    assert page.texts("#pending li p") == ["no id yet"]
    assert page.texts("#moves li p") == ["k.a becomes k.b."]
    assert page.texts("#drift .edit") == ["size s → xl"]


def test_every_changed_line_of_a_long_diff_is_in_the_file_but_most_are_folded():
    old, new = long_file(3000), long_file(3000, lambda n: n % 10 == 0)
    page = page_of(config_map("big", file=new), config_map("big", file=old))
    assert len(page.all(".diff ins")) == 300
    (rest,) = (
        d for d in page.all(".diff details") if d.texts("summary")[0].startswith("Show more")
    )
    assert "open" not in rest.attributes
    assert len(rest.all("ins")) > 200


def test_ignored_fields_are_counted_and_folded_not_dropped():
    plan = plan_of(deployment("web", "shop/web:2", 5), deployment("web", "shop/web:1", 2))
    (change,) = plan.changes
    change.fields = tuple(replace(f, ignored=f.path[-1] == "replicas") for f in change.fields)
    page = parse(render_html(plan))
    assert "Ignore rules hide 1 changed field." in page.texts(".verdict")[0]
    assert page.texts(".path") == ["spec.template.spec.containers[name=app].image"]
    assert "replicas: 5" in page.texts(".diff details ins")


def test_a_removal_beside_an_ignored_addition_stays_in_sight():
    plan = plan_of(config_map("c", added="1"), config_map("c", removed="2"))
    (change,) = plan.changes
    change.fields = tuple(replace(field, ignored=field.op == "add") for field in change.fields)
    page = parse(render_html(plan))
    assert page.texts(".diff del") == ['removed: "2"']
    assert not page.all(".diff details del")


def test_the_one_that_differs_comes_before_the_lookalikes():
    names = [f"app{n}" for n in range(9)]
    desired = [config_map(name, level="debug" if name == "app6" else "warn") for name in names]
    plan = plan_of(desired, [config_map(name, level="info") for name in names])
    assert [change.name for change in group_changes(plan).review_order[:3]] == [
        "app0",
        "app6",
        "app1",
    ]
    page = parse(render_html(plan))
    assert page.texts("#repeats .edit")[0] == "8 objects data.level info → warn"
    assert page.texts("#repeats .outliers li") == ["~update ConfigMap shop/app6 info → debug"]


def test_the_overview_does_not_grow_with_the_plan():
    plans = map(rolled_fleet, (20, 90))
    small, large = (len(orjson.dumps(next(sections(p, group_changes(p)))[2])) for p in plans)
    assert large < small * 1.1


@pytest.mark.parametrize("size", [0, 3, 4, 5, 53, 54, 103, 160])
def test_the_pages_of_a_listing_hold_every_item_once(size):
    lister = Lister(Plan(Basis()))
    lister.listing("earlier", range(70), 3)
    listing = lister.listing("numbers", range(size), 3)
    seen = list(listing["items"])
    while listing["next"] is not None:
        assert listing["rest"] == size - len(seen)
        listing = lister.pages[listing["next"]]
        seen += listing["items"]
    assert seen == list(range(size))


def test_invisible_characters_are_spelled_out():
    assert words.plain("a\u202eb\u00a0é") == "a\\u202eb\\xa0é"


@pytest.mark.parametrize(
    ("details", "said"),
    [
        ({"external_resource": "destroyed"}, "The external resource is destroyed"),
        ({"external_resource": "orphaned"}, "it keeps running"),
        ({"external_name": {"before": "db-1", "after": None}}, "from db-1 to none"),
        ({"replace_order": ["delete", "create"], "replace_paths": ["zone"]}, "zone forces"),
        ({"replace_order": ["create", "delete"]}, "created before the old one is destroyed"),
        ({"action_reason": "delete_because_each_key"}, "no longer in for_each"),
        ({"previous_address": "a.b"}, "Moved from a.b"),
    ],
)
def test_details_become_sentences(details, said):
    change = Change("a", None, "k", None, "a", "update", Origin(), "server", details=details)
    ((_, sentence),) = remarks(change)
    assert said in sentence


def test_a_warning_that_several_files_have_names_each_file():
    files = {f"{name}.yaml": settings(name) + "data: {}\n" for name in "ab"}
    page = parse(render_html(plan_edit(files)))
    (section,) = (one for one in page.all(".section") if one["id"] == "warnings")
    assert section.texts(".small")[-2:] == ["a.yaml:5", "b.yaml:5"]


def test_the_topology_counts_rejected_objects_as_rejected():
    plan = rolled_fleet(5)
    rejected = (replace(c, action="rejected") if c.action == "update" else c for c in plan.changes)
    page = parse(render_html(replace(plan, changes=tuple(rejected))))
    assert "!MachineDeployment 10 rejected" in page.texts(".leaves a")
