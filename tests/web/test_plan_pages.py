import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from dashboard.plans.requests import PlanRequest
from dashboard.plans.services import submit
from tests.support.fleets import Fleet
from tests.support.jobs import run_jobs
from tests.support.pages import MARKUP, config_map, deployment, long_file, marked_up, parse
from tests.support.team import Member, files

pytestmark = pytest.mark.django_db
HTMX = {"HX-Request": "true"}


@pytest.fixture
def alice():
    return Member("alice", "planner")


def page(member, url, **options):
    response = member.browser.get(url.partition("#")[0], **options)
    assert response.status_code == 200, response.text
    return parse(response.content)


def fetched(member, element):
    return page(member, element["hx-get"], headers=HTMX)


def distinct_edits(member, number):
    sides = ([config_map(f"app{n:04}", v=f"{v}.{n}") for n in range(number)] for v in "21")
    return member.plan(*sides)


def names(document):
    return [card.texts("b")[0] for card in document.all(".change .name")]


def test_the_first_page_costs_the_same_for_any_size_of_plan(alice):
    costs = []
    for size in (50, 300):
        url = distinct_edits(alice, size).get_absolute_url()
        alice.browser.get(url)
        with CaptureQueriesContext(connection) as queries:
            costs.append((len(alice.browser.get(url).content), len(queries)))
    (small_bytes, small_queries), (large_bytes, large_queries) = costs
    assert large_queries == small_queries
    assert large_bytes < small_bytes * 1.05 < 200_000


def test_wide_diffs_stay_closed_rather_than_swell_the_page(alice):
    def side(version):
        return [config_map(f"c{n}", f=f"{version} {n} {'x ' * 300}\n" * 15) for n in range(20)]

    response = alice.browser.get(alice.plan(side("new"), side("old")).get_absolute_url())
    assert len(response.content) < 200_000
    document = parse(response.content)
    assert 0 < len(document.all(".unloaded")) < 20
    assert len(fetched(alice, document.all(".unloaded")[0]).all("ins")) == 15


def test_show_more_reaches_every_change_once(alice):
    document = page(alice, distinct_edits(alice, 120).get_absolute_url())
    seen = names(document)
    while more := document.all("#more-changes"):
        document = fetched(alice, more[0])
        seen += names(document)
    assert seen == [f"app{n:04}" for n in range(120)]


def test_a_long_diff_comes_in_pages_that_miss_no_line(alice):
    edited = range(0, 2000, 9)
    new, old = long_file(2000, lambda n: n in edited), long_file(2000)
    document = page(
        alice, alice.plan(*([config_map("c", f=f)] for f in (new, old))).get_absolute_url()
    )
    seen = document.texts(".diff ins")
    while more := document.all(".more"):
        document = fetched(alice, more[0])
        assert len(document.all("p")) < 1000
        seen += document.texts("ins")
    assert seen == [f"key{n} = new" for n in edited]


def test_unfolding_reaches_every_unchanged_line(alice):
    new, old = long_file(900, lambda n: n == 890), long_file(900)
    plan = alice.plan([config_map("c", f=new)], [config_map("c", f=old)])
    waiting, seen = page(alice, plan.get_absolute_url()).all(".diff"), set()
    while waiting:
        part = waiting.pop()
        seen.update(re.findall(r"key(\d+)", part.text))
        waiting += (fetched(alice, fold) for fold in part.all("button"))
    assert len(seen) == 900


def test_the_cluster_table_pages_through_the_whole_fleet(alice):
    fleet = Fleet(*(f"c{n:02}" for n in range(60)))
    base = fleet.objects()
    fleet.swap_worker_image("os:2")
    fleet.groups("c41").pop()
    document = page(alice, alice.plan(fleet.objects(), base).get_absolute_url())
    part, seen = document.all("#clusters tbody")[0], []
    while True:
        seen += part.texts("th a")
        if not (more := part.all(".rest button")):
            break
        part = fetched(alice, more[-1])
    assert seen[0] == "c41"
    assert sorted(seen) == sorted(fleet.clusters)
    own = page(alice, document.all("#clusters th a")[0]["href"])
    assert {name[:3] for name in names(own)} == {"c41"}
    assert len(document.all("#changes .diff")) < 10  # The other hundreds repeat one of these.


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", ["gone", "edited", "web", "added"]),
        ("action=delete", ["gone"]),
        ("action=unchanged", ["same"]),
        ("action=all&kind=ConfigMap", ["gone", "edited", "added", "same"]),
        ("has_spec_changes=true", ["web"]),
        ("q=WEB%3A2", ["web"]),
        ("namespace=elsewhere", []),
    ],
)
def test_filters_come_from_the_url(alice, query, expected):
    same = config_map("same", a="1")
    plan = alice.plan(
        [same, config_map("edited", a="2"), config_map("added"), deployment("web", "web:2")],
        [same, config_map("edited", a="1"), config_map("gone"), deployment("web", "web:1")],
    )
    assert names(page(alice, f"{plan.get_absolute_url()}?{query}")) == expected
    response = alice.browser.get(f"{plan.get_absolute_url()}/changes?{query}", headers=HTMX)
    assert names(parse(response.content)) == expected
    assert response["HX-Replace-Url"] == f"{plan.get_absolute_url()}?{query}".rstrip("?")


def test_ignored_changes_are_counted_and_can_be_revealed(alice):
    rules = "- kind: Deployment\n  path: spec.replicas\n"
    plan = alice.plan(
        [deployment("web", replicas=5)], [deployment("web")], options={"ignore": rules}
    )
    document = page(alice, plan.get_absolute_url())
    assert names(document) == []
    assert "Ignore rules hide 1 changed field" in document.texts(".verdict")[0]
    revealed = page(alice, document.all(".verdict a")[-1]["href"])
    assert revealed.texts(".diff ins") == ["replicas: 5"]


def test_markup_stays_text_and_every_link_leads_somewhere(alice):
    url = alice.plan(marked_up("2"), marked_up("1"), title=MARKUP).get_absolute_url()
    document = page(alice, url)
    links = {a["href"] for a in document.all("main a") if a["href"].startswith(f"{url}/change?")}
    assert len(links) == 7
    for other in (document, *(page(alice, link) for link in ("/", f"{url}?q={MARKUP}", *links))):
        assert not other.all("main img")
        assert MARKUP in other.all("main")[0].text
        assert not [n for e in other.walk() for n in e.attributes if n.startswith(("on", "style"))]


@pytest.mark.parametrize(
    "path",
    [
        "?cursor=x",
        "/change",
        "/change?address=nothing",
        "/lines?address=ConfigMap/default/settings&start=-1",
        "/more/overview/0",
        "/more/refs/99999999999999999999",
        "/export?format=pdf",
        "99999999999999999999",
    ],
)
def test_a_mistyped_address_is_refused_with_a_page(alice, path):
    response = alice.browser.get(alice.plan().get_absolute_url() + path)
    assert response.status_code in (404, 422)
    assert parse(response.content).all("h1")


@pytest.mark.parametrize("span", ["start=500", "start=500&stop=2", "start=3&stop=900", "stop=0"])
def test_lines_out_of_range_are_no_fault(alice, span):
    url = f"{alice.plan().get_absolute_url()}/lines?address=ConfigMap/default/settings&{span}"
    assert alice.browser.get(url).status_code == 200


def test_the_list_searches_and_tells_mine_from_others(alice):
    assert page(alice, "/").texts(".empty h2") == ["No plans yet"]
    alice.plan(title="Rotate certificates")
    Member("bob", "planner").plan(title="Scale the shop")
    assert page(alice, "/").texts("tbody th a") == ["Scale the shop", "Rotate certificates"]
    assert page(alice, "/?mine=1").texts("tbody th a") == ["Rotate certificates"]
    assert page(alice, "/?q=BOB+shop", headers=HTMX).texts("tbody th a") == ["Scale the shop"]
    assert page(alice, "/?q=zebra").texts(".empty h2") == ["No plan matches “zebra”"]


def test_a_waiting_plan_shows_progress_and_can_be_cancelled_and_tried_again(alice):
    url = submit(alice.user, PlanRequest(files([config_map("a")]))).get_absolute_url()
    (poller,) = (e for e in page(alice, url).all("#status div") if "hx-get" in e.attributes)
    assert "Waiting for a worker" in fetched(alice, poller).text
    assert Member("bob", "planner").browser.post(f"{url}/cancel").status_code == 403
    cancelled = alice.browser.post(f"{url}/cancel", follow=True)
    assert parse(cancelled.content).texts(".cause") == ["Cancelled by alice."]
    again = alice.browser.post(f"{url}/again")["Location"]
    run_jobs()
    assert alice.browser.get(f"{again}/progress", headers=HTMX)["HX-Redirect"] == again
    assert names(page(alice, again)) == ["a"]
