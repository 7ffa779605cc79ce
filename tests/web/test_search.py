"""Finding plans, changes and comments."""

import unicodedata
from urllib.parse import urlencode

import pytest

from diffs.report.html.links import anchor
from tests.support.pages import config_map, deployment, parse, secret
from tests.support.team import Member

pytestmark = pytest.mark.django_db

FILES = {
    "app.ini": 'greeting = "Grüß Gott"\npath:   C:\\new\n\t- tabbed\n',
    "windows.txt": "one = 1\r\ntwo: 2\r\n",
    "a key": "true",
    "quote": 'say "hi": now',
}


@pytest.fixture
def alice():
    return Member("alice", "planner")


def changes(member, plan, text):
    found = member.get(f"/plans/{plan.pk}/changes?{urlencode({'q': text})}").json()["items"]
    return [change["name"] for change in found]


def test_fields_and_values_of_created_and_deleted_objects_are_found(alice):
    large = config_map("large", a="x " * 5000, z="Überfluss")
    desired = [deployment("made", FLAVOUR="mint"), large, secret("db", password="hunter2hunter2")]
    plan = alice.plan(desired, [config_map("gone", colour="teal")])
    expected = {"mint": "made", "flavour": "made", "colour teal": "gone", "überfluss": "large"}
    for text, name in expected.items():
        assert changes(alice, plan, text) == [name]
        document = parse(alice.browser.get(plan.get_absolute_url(), {"q": text}).content)
        assert document.texts(".change .name b") == [name]
    for text in ("hunter2", "password: hunter2", "fidelity"):
        assert changes(alice, plan, text) == []


@pytest.mark.parametrize("action", ["create", "update", "delete"])
def test_every_line_of_a_diff_finds_its_change(alice, action):
    def side(version):
        policy = f'{{"Effect":"Allow","Version":"{version}"}}'
        files = {name: text + version for name, text in FILES.items()}
        web = deployment("web", f"shop/web:{version}", len(version), DEBUG="true", V=version)
        return [web, config_map("files", policy=policy, **files)]

    other = [config_map("other")]
    desired = other if action == "delete" else side("22")
    plan = alice.plan(desired, other if action == "create" else side("1") + other)
    document = parse(alice.browser.get(plan.get_absolute_url()).content)
    tried = 0
    for card in document.all(".change"):
        (name,) = card.texts(".name b")
        for line in {e.text for e in card.walk() if "data-n" in e.attributes}:
            if any(character.isalnum() for character in line):
                marker = ["", "+ ", "- "][tried % 3]
                assert name in changes(alice, plan, marker + line), marker + line
                tried += 1
    assert tried > 25


def test_a_line_finds_only_its_own_value_and_a_word_only_changed_fields(alice):
    def side(image):
        return [deployment("two", image, 2), deployment("five", image, 5)]

    plan = alice.plan(side("web:2.5"), side("web:2.4"))
    assert changes(alice, plan, "  replicas: 5") == ["five"]
    assert changes(alice, plan, "replicas") == []


def test_the_list_finds_a_number_and_a_word_in_any_case(alice):
    first = alice.plan(title=unicodedata.normalize("NFD", "Änderung am Lager"))
    second = alice.plan(title="ПРОВЕРКА 100%")
    expected = {f"#{first.pk}": [first], "änderung": [first], "проверка": [second], "%": [second]}
    expected |= {f"#{first.pk} проверка": [], "#" + "9" * 30: [], "ALICE": [second, first]}
    for text, plans in expected.items():
        assert list(alice.browser.get("/", {"q": text}).context["plans"]) == plans, text
        found = alice.get(f"/plans?{urlencode({'q': text})}").json()["items"]
        assert [plan["id"] for plan in found] == [plan.pk for plan in plans]


def test_a_closed_card_shows_its_comments_and_any_card_is_found_by_its_anchor(alice):
    plan = alice.plan([config_map(f"c{n:02}", v=str(n)) for n in range(60)])
    url = plan.get_absolute_url()
    for _ in range(2):
        alice.post(f"{url}/comments", text="Why?", address="ConfigMap/shop/c40")
    cards = parse(alice.browser.get(url).content).all(".change")
    (card,) = (card for card in cards if "2 comments" in card.texts("summary")[0])
    assert (card.texts(".name b"), "open" in card.attributes) == (["c40"], False)

    single = alice.browser.get(f"{url}/change", {"anchor": anchor("ConfigMap/shop/c59")})
    assert parse(single.content).texts(".change .name b") == ["c59"]
    assert alice.browser.get(f"{url}/change", {"anchor": "c-0"}).status_code == 404
