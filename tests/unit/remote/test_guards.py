"""What a download may not do, shown with small servers on loopback."""

import io
import json
import os
import tarfile
import threading
from dataclasses import replace

import pytest

from diffs.load.references import Reference
from diffs.model.errors import UnavailableError
from diffs.model.limits import DEFAULT_LIMITS, MEGABYTE
from diffs.remote.addresses import parse_address, require_allowed
from diffs.remote.content import SourceError, sha256
from diffs.remote.logins import stored_login
from tests.support.loopback import self_signed, serving, tls_context
from tests.support.remotes import chart, own_settings, resolver, server_resolver, text_of
from tests.support.repositories import commit

pytestmark = pytest.mark.usefixtures(own_settings.__name__)
PACKAGE = chart("web", "1.0.0")


def host(url):
    return url.partition("://")[2]


def references(url):
    return [
        Reference.file(f"{url}/a.yaml"),
        Reference.git(f"{url}/team/deploy.git"),
        Reference.chart(url, "web"),
        Reference.chart(f"oci://{host(url)}", "web"),
        Reference.artifact(f"oci://{host(url)}/web"),
    ]


def index(link, **more):
    entry = {"name": "web", "version": "1.0.0", "urls": [link], **more}
    return 200, {"apiVersion": "v1", "entries": {"web": [entry]}}, {}


@pytest.fixture
def other():
    """A server that notes what it is asked."""
    asked = []
    with serving(lambda request: asked.append(request) or (200, PACKAGE, {})) as url:
        yield url, asked


def test_a_url_never_becomes_an_option_a_path_or_another_protocol(tmp_path):
    commit(local := tmp_path / "local", {"a.yaml": "a"})
    urls = [f"file://{local}", str(local), "../local", "--version", "-h", "ext::true", "fd::0"]
    urls += ["ssh://-v/a", "ssh://-v@127.0.0.1/a", "git@-v:a", "git@127.0.0.1:-v", "http:///a"]
    urls += ["http://127.0.0.1\\@127.0.0.1/", "http://127.0.0.1/a b", "http://127.0.0.1/a\nb", ""]
    for fetching in (resolver(fetch=True), server_resolver(tmp_path / "job", ["127.0.0.1"])):
        for url in urls:
            kinds = (Reference.git, Reference.file, Reference.artifact)
            for reference in (*(kind(url) for kind in kinds), Reference("chart", url, "web")):
                with pytest.raises(UnavailableError, match="only well-formed"):
                    fetching.open(reference)


def test_a_name_or_version_never_becomes_an_option_or_a_path(other):
    url, asked = other
    for reference in (
        Reference.chart(url, "--help"),
        Reference.chart(url, "../web"),
        Reference.chart(f"oci://{host(url)}", "--help"),
        Reference.artifact(f"oci://{host(url)}/web", tag="../../other"),
        Reference.artifact(f"oci://{host(url)}/web", digest="sha256:../x"),
    ):
        with pytest.raises(UnavailableError, match=r"is not (that of|valid)"):
            resolver(fetch=True).open(reference)
    assert asked == []


@pytest.mark.parametrize(
    ("url", "rule", "is_allowed"),
    [
        ("https://Charts.Example.com/a", "charts.example.com", True),
        ("https://charts.example.com:443/a", "charts.example.com", True),
        ("https://charts.example.com/a", "charts.example.com:443", True),
        ("https://a.b.example.com", "*.example.com", True),
        ("http://[::1]:81/", "[::1]:81", True),
        ("http://charts.example.com/a", "charts.example.com:443", False),
        ("https://charts.example.com:8443/a", "charts.example.com", False),
        ("https://badexample.com", "*.example.com", False),
        ("https://example.com.other.example", "example.com", False),
        ("https://example.com@other.example/", "example.com", False),
    ],
)
def test_which_hosts_a_rule_allows(url, rule, is_allowed):
    address = parse_address(url, "http", "https")
    if is_allowed:
        require_allowed(address, [rule])
    else:
        with pytest.raises(SourceError, match="may not fetch from"):
            require_allowed(address, [rule])


@pytest.mark.parametrize("way", ["directly", "redirect", "index", "token"])
def test_a_server_never_asks_a_host_that_is_not_allowed(tmp_path, other, way):
    forbidden, asked = other

    def answer(request):
        if way == "token":
            return 401, {}, {"WWW-Authenticate": f'Bearer realm="{forbidden}/token"'}
        if way == "index":
            return index(f"{forbidden}/web.tgz")
        return 302, {}, {"Location": forbidden + request.path}

    with serving(answer) as url:
        tried = references(forbidden if way == "directly" else url)
        for reference in {"index": tried[2:3], "token": tried[3:]}.get(way, tried):
            with pytest.raises(UnavailableError, match=f"may not fetch from {host(forbidden)}"):
                server_resolver(tmp_path, [host(url)]).open(reference)
    assert asked == []


def test_git_itself_follows_no_redirect_on_a_server(tmp_path, other):
    forbidden, asked = other

    def answer(request):
        is_git = request.headers["User-Agent"].startswith("git/")
        return (302, {}, {"Location": forbidden + request.path}) if is_git else (200, {}, {})

    with serving(answer) as url, pytest.raises(UnavailableError, match=r"git failed.*302"):
        server_resolver(tmp_path, [host(url)]).open(Reference.git(f"{url}/a/b"))
    assert asked == []


def test_a_server_follows_a_redirect_between_allowed_hosts(tmp_path, gitea):
    commit(tmp_path / "deploy", {"a": "moved"})
    path = gitea.account().push(tmp_path / "deploy", "deploy").removeprefix(gitea.url)
    with serving(lambda request: (301, {}, {"Location": gitea.url + request.path})) as url:
        fetching = server_resolver(tmp_path / "job", [host(url), gitea.host])
        assert text_of(fetching.open(Reference.git(url + path)), "a") == "moved"


def test_a_login_does_not_follow_a_redirect_to_another_host(other):
    elsewhere, asked = other
    with serving(lambda request: (302, {}, {"Location": f"{elsewhere}/a"})) as url:
        resolver(fetch=True).open(Reference.file(f"http://me:hunter2@{host(url)}/a.yaml"))
    assert [request.headers["Authorization"] for request in asked] == [None]


def test_a_package_must_match_its_digest(tmp_path, other):
    manifest = {"layers": [{"digest": sha256(b"other")}]}

    def answer(request):
        if request.path.endswith("index.yaml"):
            return index(f"{other[0]}/web.tgz", digest="0" * 64)
        return 200, manifest if "manifests" in request.path else PACKAGE, {}

    with serving(answer) as url:
        for reference in references(url)[2::2]:
            with pytest.raises(UnavailableError, match="does not match"):
                server_resolver(tmp_path, [host(url), host(other[0])]).open(reference)


def test_tags_are_read_from_every_page(tmp_path):
    manifest = {"layers": [{"digest": sha256(PACKAGE)}]}
    pages = {
        "/v2/web/tags/list": (
            {"tags": ["1.0.0"]},
            {"Link": '</v2/web/tags/list?last=a>; rel="next"'},
        ),
        "/v2/web/tags/list?last=a": ({"tags": ["1.5.0", "latest"]}, {}),
        "/v2/web/manifests/1.5.0": (manifest, {}),
    }
    with serving(lambda request: (200, *pages.get(request.path, (PACKAGE, {})))) as url:
        reference = Reference.artifact(f"oci://{host(url)}/web", semver="1.x")
        assert resolver(fetch=True).open(reference).version == "1.5.0"


def test_a_download_is_limited_in_size(gitea, tmp_path):
    noise, limits = os.urandom(2 * MEGABYTE), replace(DEFAULT_LIMITS, max_fetch_mb=1)
    commit(tmp_path / "large", {"noise": noise.hex()})
    repository = Reference.git(gitea.account().push(tmp_path / "large", "large"))

    def answer(request):
        return index("web.tgz") if request.path.endswith("index.yaml") else (200, noise, {})

    with serving(answer) as url:
        for reference in (*references(url)[0:3:2], repository):
            with pytest.raises(UnavailableError, match="TOPOPLAN_MAX_FETCH_MB"):
                resolver(fetch=True, limits=limits).open(reference)


def test_a_download_is_limited_in_time():
    done, limits = threading.Event(), replace(DEFAULT_LIMITS, max_fetch_seconds=1)
    with serving(lambda request: done.wait(60) and None) as url:
        try:
            for reference in references(url)[:2]:
                with pytest.raises(UnavailableError, match="TOPOPLAN_MAX_FETCH_SECONDS"):
                    resolver(fetch=True, limits=limits).open(reference)
        finally:
            done.set()


def test_a_file_that_is_cut_short_is_not_used():
    with (
        serving(lambda request: (200, b"kind: a", {"Content-Length": 100})) as url,
        pytest.raises(UnavailableError, match="cut short"),
    ):
        resolver(fetch=True).open(Reference.file(f"{url}/a.yaml"))


@pytest.mark.parametrize("name", ["../escaped", "web/../../escaped", "web/link"])
def test_a_package_cannot_lead_outside_itself(tmp_path, name):
    entry, package = tarfile.TarInfo(name), io.BytesIO()
    if name == "web/link":
        entry.type, entry.linkname = tarfile.SYMTYPE, str(tmp_path / "private")
    with tarfile.open(fileobj=package, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("web/Chart.yaml"))
        archive.addfile(entry)

    def answer(request):
        is_index = request.path.endswith("index.yaml")
        return index("web.tgz") if is_index else (200, package.getvalue(), {})

    with serving(answer) as url:
        for fetching in (resolver(fetch=True), server_resolver(tmp_path / "job", [host(url)])):
            with pytest.raises(UnavailableError, match=r"its archive: .*(escaped|link)"):
                fetching.open(Reference.chart(url, "web"))
    assert not list(tmp_path.rglob("escaped"))


def test_an_index_that_failed_is_not_asked_for_again():
    asked, fetching = [], resolver(fetch=True)
    with serving(lambda request: asked.append(request) or (404, {}, {})) as url:
        for name in ("web", "db"):
            with pytest.raises(UnavailableError, match="404"):
                fetching.open(Reference.chart(url, name))
    assert len(asked) == 1


def test_https_needs_a_trusted_certificate_and_stays_https(tmp_path, monkeypatch, other):
    (plain, asked), (certificate, key) = other, self_signed()

    def answer(request):
        return (302, {}, {"Location": plain}) if "moved" in request.path else (200, b"a: b", {})

    with serving(answer, tls_context(tmp_path, certificate, key)) as url:

        def fetch(name):
            fetching = server_resolver(tmp_path / "job", [host(url), host(plain)])
            return fetching.open(Reference.file(f"{url}/{name}"))

        with pytest.raises(UnavailableError, match="certificate"):
            fetch("a.yaml")
        (tmp_path / "ca.pem").write_bytes(certificate)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert fetch("a.yaml").digest == sha256(b"a: b")
        with pytest.raises(UnavailableError, match="redirects elsewhere"):
            fetch("moved.yaml")
    assert asked == []


def test_the_login_for_docker_hub_is_not_given_to_a_host_with_a_similar_name(tmp_path):
    config = tmp_path / "config.json"
    config.write_text(json.dumps({"auths": {"https://index.docker.io/v1/": {"auth": "YTpi"}}}))
    for name in ("docker.io", "index.docker.io", "registry-1.docker.io"):
        assert stored_login(name, config) == ("a", "b")
    assert stored_login("not-docker.io", config) is None
