"""What a released version stored opens, whole, in this one. Never regenerate these archives."""

import json
import sqlite3
import tarfile
from contextlib import closing

import pytest

from tests.support.freeze import ON_SQLITE, RELEASED
from tests.support.server import Server, finished, submit
from tests.support.uploads import config_maps


def with_only_the_keys_of(old, new):
    """Later versions may add keys, but not drop or change any."""
    if isinstance(old, dict):
        return {key: with_only_the_keys_of(old[key], new[key]) for key in old}
    if isinstance(old, list):
        return [with_only_the_keys_of(*pair) for pair in zip(old, new, strict=True)]
    return new


def renew_reviews(server):
    """Date the reviews today, since an approval expires whatever the version."""
    with closing(sqlite3.connect(server.data_dir / "topoplan.sqlite3", timeout=30)) as db, db:
        dates = "created_at = datetime('now'), expires_at = datetime('now', '+1 hour')"
        db.execute(f"UPDATE reviews_review SET {dates}")


def gate(api, target, name, content, **fields):
    answer = api.post(f"/targets/{target}/gate", files={"desired": (name, content)}, data=fields)
    return answer.json().get("approved_by")


@pytest.mark.parametrize("archive", sorted(RELEASED.iterdir()), ids=lambda path: path.name)
def test_a_released_site_opens(archive, tmp_path):
    with tarfile.open(archive) as opened:
        opened.extractall(tmp_path, filter="data")
    server = Server(tmp_path, **ON_SQLITE)
    assert server.run("backup", "restore", tmp_path / "backup").returncode == 0
    with server, server.api("keeper", "admin") as api:
        for route, answer in json.loads((tmp_path / "backup/answers.json").read_text()).items():
            assert with_only_the_keys_of(answer, api.get(route).json()) == answer
        with server.signed_in("keeper") as browser:
            for plan in api.get("/plans").json()["items"]:
                assert plan["title"] in browser.get(plan["url"]).raise_for_status().text
        renew_reviews(server)
        for upload in (tmp_path / "backup").glob("approved-*"):
            approvers = gate(api, "gitops", upload.name, upload.read_bytes(), all_roots=True)
            assert approvers == ["keeper"]
        assert gate(api, "saved", "a.yaml", config_maps(2)) == ["keeper"]
        assert gate(api, "saved", "a.yaml", config_maps(3)) is None
        # This decrypts the stored snapshot.
        assert finished(api, submit(api, config_maps(2), target="saved"))["summary"]["update"] == 2
    assert server.run("audit", "verify").returncode == 0
