"""Downloads from a real Gitea, as the command line and as a server make them."""

import base64
import json
import subprocess

import pytest

from diffs.inputs.archive import pack_files
from diffs.load.references import Reference
from diffs.model.errors import UnavailableError
from diffs.remote.content import sha256
from tests.support.gitea import FLUX_LAYER, PASSWORD
from tests.support.needs import program
from tests.support.remotes import chart, own_settings, resolver, server_resolver, text_of
from tests.support.repositories import commit, git

pytestmark = pytest.mark.usefixtures(own_settings.__name__)
PACKAGES = {v: chart("web", v) for v in ("1.2.9", "1.2.10", "1.3.0+build.7", "2.0.0-rc.1")}


def publish(account, folder):
    """Give an account charts, an artifact and a repository."""
    for version, package in PACKAGES.items():
        account.publish_chart(package)
        account.publish_artifact("web", version.replace("+", "_"), package)
    layer = pack_files({"app/version.txt": b"artifact"})
    account.digest = account.publish_artifact("manifests", "latest", layer, FLUX_LAYER)
    for tag in ("v1.0.0", "v1.1.0", "v2.0.0"):
        commit(folder, {"app/version.txt": tag})
        git(folder, "tag", "-a", "-m", tag, tag)
    commit(folder, {"app/version.txt": "main"})
    account.first = git(folder, "rev-parse", "v1.0.0^{commit}").strip()
    account.git_url = account.push(folder, "deploy")
    return account


@pytest.fixture(scope="module")
def public(gitea, tmp_path_factory):
    return publish(gitea.account(), tmp_path_factory.mktemp("deploy"))


@pytest.fixture(scope="module")
def private(gitea, tmp_path_factory):
    return publish(gitea.account(private=True), tmp_path_factory.mktemp("deploy"))


@pytest.fixture(params=["user", "server"])
def fetching(request, gitea, tmp_path):
    if request.param == "user":
        return resolver(fetch=True)
    return server_resolver(tmp_path / "job", [gitea.host])


@pytest.mark.parametrize("url", ["charts_url", "registry_url"])
def test_charts_come_by_version_or_range(fetching, public, url):
    for asked, version in (("1.2.9", "1.2.9"), ("1.2.x", "1.2.10"), ("", "1.3.0+build.7")):
        opened = fetching.open(Reference.chart(getattr(public, url), "web", asked))
        assert (opened.version, opened.digest) == (version, sha256(PACKAGES[version]))
        assert f"version: {version}" in text_of(opened, "Chart.yaml")
    with pytest.raises(UnavailableError, match=r"chart web 9\.x from .* was not downloaded"):
        fetching.open(Reference.chart(getattr(public, url), "web", "9.x"))


def test_artifacts_come_by_tag_range_or_digest(fetching, public):
    url = f"{public.registry_url}/manifests"
    for reference in (Reference.artifact(url), Reference.artifact(url, digest=public.digest)):
        opened = fetching.open(reference)
        assert (opened.digest, text_of(opened, "app/version.txt")) == (public.digest, "artifact")
    ranged = Reference.artifact(
        f"{public.registry_url}/web", semver=">=1.0.0-0", semver_filter="rc"
    )
    assert "2.0.0-rc.1" in text_of(fetching.open(ranged), "Chart.yaml")
    with pytest.raises(UnavailableError, match="no layer of type text/plain"):
        fetching.open(Reference.artifact(url, media_type="text/plain"))


def test_repositories_come_by_branch_tag_range_or_commit(fetching, public):
    for revision, semver, expected in (
        ("", "", "main"),
        ("refs/heads/main", "", "main"),
        ("", "1.x", "v1.1.0"),
        (public.first, "", "v1.0.0"),
        (public.first[:9], "", "v1.0.0"),
        ("v1.0.0", "", "v1.0.0"),
    ):
        opened = fetching.open(Reference.git(public.git_url, revision, semver))
        assert text_of(opened, "app/version.txt") == expected
    assert opened.digest == public.first
    for revision, why in (("gone", "no such branch or tag"), ("0" * 39 + "1", "no such commit")):
        with pytest.raises(UnavailableError, match=why):
            fetching.open(Reference.git(public.git_url, revision))


def everything_of(account):
    return [
        Reference.chart(account.charts_url, "web", "1.2.9"),
        Reference.chart(account.registry_url, "web", "1.2.9"),
        Reference.artifact(f"{account.registry_url}/manifests"),
        Reference.git(account.git_url, "main"),
    ]


def test_the_cache_answers_only_after_a_fetch_and_a_damaged_entry_is_a_miss(public, tmp_path):
    references = everything_of(public)
    for reference in references:
        with pytest.raises(UnavailableError, match="download it with --fetch"):
            resolver().open(reference)
    fetched = [resolver(fetch=True).open(reference).digest for reference in references]
    cached = resolver()
    assert [cached.open(reference).digest for reference in references] == fetched
    assert [t.content.may_be_stale for t in cached.trees.values()] == [False, False, True, True]
    for file in (tmp_path / "cache").rglob("*"):
        if file.is_file() and file.suffix != ".json":
            file.unlink()
            file.write_bytes(b"damaged")
    for reference in references:
        with pytest.raises(UnavailableError, match="download it with --fetch"):
            resolver().open(reference)
    assert [resolver(fetch=True).open(reference).digest for reference in references] == fetched


def test_the_users_logins_are_used_but_never_a_servers(private, gitea, tmp_path):
    for reference in everything_of(private):
        with pytest.raises(UnavailableError, match="was not downloaded"):
            resolver(fetch=True).open(reference)
    login = [f"--username={private.name}", f"--password={PASSWORD}"]
    for command in (
        ["repo", "add", "mine", private.charts_url],
        ["registry", "login", "--plain-http", gitea.host],
    ):
        subprocess.run([program("helm"), *command, *login], check=True, capture_output=True)
    (tmp_path / ".git-credentials").write_text(f"http://{private.name}:{PASSWORD}@{gitea.host}\n")
    (tmp_path / ".netrc").write_text(f"machine 127.0.0.1 login {private.name} password {PASSWORD}")
    git(tmp_path, "config", "--global", "credential.helper", "store")
    for reference in everything_of(private):
        assert resolver(fetch=True).open(reference).digest
        with pytest.raises(UnavailableError, match=r"answered 40\d"):
            server_resolver(tmp_path / "job", [gitea.host]).open(reference)


@pytest.mark.parametrize("kept_in", ["file", "helper"])
def test_dockers_login_opens_an_artifact(private, gitea, tmp_path, kept_in):
    encoded = base64.b64encode(f"{private.name}:{PASSWORD}".encode()).decode()
    config = {"auths": {gitea.host: {"auth": encoded}}}
    if kept_in == "helper":
        config, helper = {"credsStore": "test"}, tmp_path / "docker-credential-test"
        answer = json.dumps({"Username": private.name, "Secret": PASSWORD})
        helper.write_text(f"#!/bin/sh\necho '{answer}'\n")
        helper.chmod(0o700)
    (tmp_path / ".docker").mkdir()
    (tmp_path / ".docker/config.json").write_text(json.dumps(config))
    reference = Reference.artifact(f"{private.registry_url}/manifests")
    assert resolver(fetch=True).open(reference).digest == private.digest


def test_a_password_in_a_url_is_used_and_never_shown(fetching, private):
    for password in (PASSWORD, "hunter2"):
        for make, url in (
            (Reference.git, private.git_url),
            (lambda url: Reference.chart(url, "web"), private.charts_url),
        ):
            reference = make(url.replace("://", f"://{private.name}:{password}@"))
            if password == PASSWORD:
                assert PASSWORD not in fetching.open(reference).source.tree.display("/")
            else:
                with pytest.raises(UnavailableError) as raised:
                    fetching.open(reference)
                assert password not in str(raised.value)
