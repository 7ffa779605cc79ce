"""Symbolic links, as `submit` and `gate` send them."""

import pytest

from diffs.inputs.archive import pack, pack_files
from diffs.inputs.builder import build_sides
from diffs.inputs.options import BuildOptions
from diffs.load.archives.packed_links import LINKS_FILE
from diffs.load.sources import open_path, open_upload
from diffs.model.errors import InputError
from diffs.planning.digests import intent_digest
from tests.support.repositories import settings, write

FILES = {
    "blue/kustomization.yaml": "resources: [a.yaml]\n",
    "blue/a.yaml": settings(colour="blue"),
    "green/kustomization.yaml": "resources: [a.yaml]\n",
    "green/a.yaml": settings(colour="green"),
    "prod/kustomization.yaml": "resources: [../live]\nnamespace: prod\n",
    "canary/kustomization.yaml": "resources: [../next]\nnamespace: canary\n",
}


def on_the_server(folder):
    sent = pack({"desired": [open_path(folder)]}, BuildOptions()).by_side["desired"]
    built, _ = build_sides(open_upload([("pack.tar.gz", sent.archive)]))
    colours = {one.namespace: one.body["data"]["colour"] for one in built.resources}
    return colours, intent_digest(built, b"key")


def test_links_resolve_on_the_server_and_an_approval_covers_them(tmp_path):
    found = []
    for live, following in (("blue", "green"), ("green", "blue")):
        write(tmp_path / live, FILES)
        (tmp_path / live / "live").symlink_to(live)
        (tmp_path / live / "next").symlink_to(following)
        colours, digest = on_the_server(tmp_path / live)
        assert colours == {"prod": live, "canary": following}
        found.append(digest)
    assert found[0] != found[1]


@pytest.mark.parametrize("target", ["../../etc/hostname", "/etc/hostname", "a.yaml"])
def test_a_listed_link_cannot_leave_the_upload(target):
    archive = pack_files({LINKS_FILE: f'{{"a.yaml": "{target}"}}'.encode()})
    (source,) = open_upload([("pack.tar.gz", archive)])
    assert not source.tree.is_file("/a.yaml")


@pytest.mark.parametrize("text", [b"{", b"[]", b'{"a": 1}', b'{"../a": "b"}'])
def test_a_damaged_list_of_links_is_refused(text):
    with pytest.raises(InputError, match="topoplan-links"):
        open_upload([("pack.tar.gz", pack_files({LINKS_FILE: text}))])
