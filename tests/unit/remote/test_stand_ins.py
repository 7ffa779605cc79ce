from concurrent.futures import ThreadPoolExecutor

import pytest

from diffs.load.references import Reference, without_credentials
from diffs.load.sources import open_path
from diffs.model.errors import TopoplanError, UnavailableError
from diffs.remote.usage import source_notes
from tests.support.remotes import chart_folder, resolver, text_of
from tests.support.repositories import commit, git, upload, write

CHARTS = "https://charts.example.com"
REPOSITORY = "https://git.example.com/team/deploy"
VERSIONS = ("1.2.9", "1.2.10", "1.3.0", "2.0.0-rc.1", "0.9.0+build.5")


@pytest.fixture
def charts(tmp_path):
    return chart_folder(tmp_path / "charts", *(("web", v) for v in VERSIONS), ("web-api", "9.0.0"))


@pytest.fixture
def history(tmp_path):
    folder = tmp_path / "deploy"
    for tag in ("v1.0.0", "v1.1.0", "v2.0.0"):
        commit(folder, {"app/version.txt": tag, "app/empty": "", "app/other.txt": "other\n"})
        git(folder, "tag", "-a", "-m", tag, tag)
    write(folder, {"app/version.txt": "edited"})
    return folder


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ("", "1.3.0"),
        ("1.2.9", "1.2.9"),
        ("v1.2.9", "1.2.9"),
        ("1.2", "1.2.10"),
        ("1.2.*", "1.2.10"),
        (">=1.0.0 <1.3.0", "1.2.10"),
        (">=1.0.0-0", "2.0.0-rc.1"),
        ("0.9.0", "0.9.0+build.5"),
    ],
)
def test_a_chart_is_the_exact_version_or_the_highest_in_range(charts, asked, expected):
    opened = resolver(f"{CHARTS}/={charts}").open(Reference.chart(CHARTS, "web", asked))
    assert opened.version == expected
    assert f"version: {expected}\n" in text_of(opened, "Chart.yaml")
    assert opened.source.tree.display(opened.source.path) == "charts.example.com/web"


@pytest.mark.parametrize("url", ["oci://ghcr.example/charts", "oci://ghcr.example/charts/web"])
@pytest.mark.parametrize(
    "reference",
    [
        Reference.chart("oci://ghcr.example/charts", "web", "1.2.x"),
        Reference.chart("ghcr.example/charts", "web", "1.2.10"),
        Reference.artifact("oci://ghcr.example/charts/web", tag="1.2.10"),
        Reference.artifact("oci://ghcr.example/charts/web", semver="1.x", semver_filter=r"^1\.2"),
    ],
)
def test_a_registry_is_named_with_or_without_the_chart(charts, url, reference):
    assert "version: 1.2.10" in text_of(resolver(f"{url}={charts}").open(reference), "Chart.yaml")


def test_a_missing_version_lists_what_the_folder_has(charts):
    with pytest.raises(UnavailableError, match=r"web 3.0.0 from .* --source folder has only 0.9.0"):
        resolver(f"{CHARTS}={charts}").open(Reference.chart(CHARTS, "web", "3.0.0"))


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://me:hunter2@git.example.com/a", "https://git.example.com/a"),
        ("https://hunter2@git.example.com/a?token=hunter2", "https://git.example.com/a"),
        ("https://me:hun/t@er2@git.example.com/a", "https://git.example.com/a"),
        ("git@git.example.com:a/b.git", "git.example.com:a/b.git"),
        ("oci://registry:5000/a@sha256:00", "oci://registry:5000/a@sha256:00"),
        ("https://cdn.example.com:8443/a@1.0/b", "https://cdn.example.com:8443/a@1.0/b"),
    ],
)
def test_credentials_are_never_shown(url, shown):
    assert without_credentials(url) == shown
    with pytest.raises(UnavailableError, match=r"--fetch.*--source") as raised:
        resolver().open(Reference.git(url))
    assert shown in str(raised.value)
    assert "er2" not in f"{raised.value} {Reference.git(url)!r}"


def test_a_folder_stands_in_for_either_form_of_a_git_url_and_cannot_be_left(tmp_path):
    write(tmp_path, {"deploy/app/a.yaml": "a", "key": "private"})
    (tmp_path / "deploy/alias").symlink_to("app")
    (tmp_path / "deploy/out").symlink_to("../key")
    sources = resolver(f"{REPOSITORY}={tmp_path / 'deploy'}")
    opened = sources.open(Reference.git("ssh://git@git.example.com/team/deploy.git", "main"))
    assert text_of(opened, "alias/a.yaml") == "a"
    assert [opened.source.tree.resolve("/", name) for name in ("out", "../key")] == [None, None]


@pytest.mark.parametrize(
    ("revision", "semver", "expected"),
    [
        ("main", "", "edited"),
        ("refs/tags/v1.0.0", "", "v1.0.0"),
        ("v1.0.0", "v1.0.0", "v1.0.0"),
        ("1.*", "1.*", "v1.1.0"),
        ("", ">=1.0.0", "v2.0.0"),
    ],
)
def test_a_checkout_stands_in_with_its_history(history, revision, semver, expected):
    opened = resolver(f"{REPOSITORY}={history}").open(Reference.git(REPOSITORY, revision, semver))
    assert text_of(opened, "app/version.txt") == expected
    assert [text_of(opened, f"app/{name}") for name in ("empty", "other.txt")] == ["", "other\n"]


def test_this_checkout_opens_at_a_commit_but_an_upload_does_not(history):
    first = git(history, "rev-parse", "v1.0.0^{commit}").strip()
    reference = Reference.git(REPOSITORY, first[:10])
    opened = resolver().open(reference, open_path(history))
    assert (opened.digest, text_of(opened, "app/version.txt")) == (first, "v1.0.0")
    with pytest.raises(UnavailableError):
        resolver().open(reference, upload({"a": ""})[0])


def test_threads_share_one_tree(charts):
    sources = resolver(f"{CHARTS}={charts}")
    with ThreadPoolExecutor(8) as pool:
        opened = pool.map(sources.open, [Reference.chart(CHARTS, "web")] * 16)
    assert len({one.source.tree for one in opened}) == 1


@pytest.mark.parametrize("value", [CHARTS, f"{CHARTS}=", f"{CHARTS}=no-such-folder"])
def test_a_wrong_option_is_refused_at_once(value):
    with pytest.raises(TopoplanError, match="--source"):
        resolver(value)


@pytest.mark.parametrize(
    ("old", "new", "is_known"),
    [
        ("v1.0.0", "v2.0.0", True),
        ("v2.0.0", "HEAD", True),
        ("v2.0.0", "v3.0.0", False),
        ("v0.1.0", "v2.0.0", False),
        ("v0.1.0", "HEAD", False),
    ],
)
def test_a_move_to_or_from_a_revision_that_the_clone_lacks_is_unknown(history, old, new, is_known):
    found = resolver(f"{REPOSITORY}={history}")
    references = (Reference.git(REPOSITORY, version) for version in (new, old))
    notes = source_notes(*({one: found.find(one)} for one in references))
    assert [note.code for note in notes] == ([] if is_known else ["unknown-source-version"])
