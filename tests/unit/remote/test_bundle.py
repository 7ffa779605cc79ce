"""What travels in a bundle, and what a made-up one cannot do."""

import io
import json
import random
import zipfile

import pytest

from diffs.inputs.archive import pack_files
from diffs.load.references import Reference
from diffs.model.errors import InputError, UnavailableError
from diffs.model.limits import DEFAULT_LIMITS
from diffs.remote.bundle import Bundle, pack_bundle
from diffs.remote.resolver import Resolver
from diffs.remote.usage import pins_of, source_notes
from tests.support.remotes import chart_folder, resolver, text_of
from tests.support.repositories import write

GIT = Reference.git("https://git.example/a/b", "v1")
CHART = Reference.chart("https://charts.example", "web", "1.x")


@pytest.fixture
def local(tmp_path):
    write(tmp_path / "copy", {"read.yaml": "sent", "key.pem": "never-sent"})
    charts = chart_folder(tmp_path / "charts", ("web", "1.0.0"))
    found = resolver(f"{GIT.url}={tmp_path / 'copy'}", f"{CHART.url}={charts}")
    text_of(found.open(GIT), "read.yaml")
    found.open(CHART)
    return found


@pytest.fixture
def members(local):
    with zipfile.ZipFile(io.BytesIO(pack_bundle([local.trees]))) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def reopened(members, index=None):
    edited = {"index.json": json.dumps(index).encode()} if index else {}
    return Resolver([Bundle(pack_files(members | edited), DEFAULT_LIMITS)], DEFAULT_LIMITS)


def test_only_what_was_read_is_sent_and_the_pins_stay(local, members):
    assert b"never-sent" not in b"".join(members.values())
    again = reopened(members)
    assert text_of(again.open(GIT), "read.yaml") == "sent"
    assert again.open(CHART).version == "1.0.0"
    assert pins_of(again.trees) == pins_of(local.trees)
    with pytest.raises(UnavailableError, match="not stored with the plan"):
        text_of(again.open(GIT), "key.pem")


def test_other_content_cannot_pass_under_the_same_pin(local, members):
    with pytest.raises(InputError, match="damaged"):
        reopened({name: b"other" if data == b"sent" else data for name, data in members.items()})
    index = json.loads(members["index.json"])
    del index[GIT.key]["listing"]["key.pem"]
    assert pins_of({GIT: reopened(members, index).find(GIT)}) != pins_of({GIT: local.find(GIT)})


@pytest.mark.parametrize("path", ["../a", "/a", "a/../../b", "a//b", "a\0"])
def test_a_listing_cannot_lead_outside(members, path):
    index = json.loads(members["index.json"])
    index[GIT.key]["listing"][path] = index[GIT.key]["listing"]["read.yaml"]
    with pytest.raises(UnavailableError, match="leads outside"):
        reopened(members, index).open(GIT)


def test_any_index_is_used_or_refused_with_a_reason(members):
    chance, refused = random.Random(1), 0
    for _ in range(200):
        index = json.loads(members["index.json"])
        entry = index[(reference := chance.choice([GIT, CHART])).key]
        odd = [None, 1, "", "\ud800", [], {}, {"a": 1}, True, ["a"]]
        entry[chance.choice([*entry, "failure", "package", "listing"])] = chance.choice(odd)
        try:
            assert reopened(members, index).open(reference).source.tree.is_folder("/")
        except InputError:
            refused += 1
    assert 100 < refused < 200


def test_one_folder_cannot_stand_for_two_versions(local):
    newer = Reference.git(GIT.url, "v2")
    old, new = ({one: local.find(one)} for one in (GIT, newer))
    assert [note.code for note in source_notes(new, old)] == ["unknown-source-version"]
    assert not [
        *source_notes(old, old),
        *source_notes(new | old, new | old),
        *source_notes(new, {}),
    ]
