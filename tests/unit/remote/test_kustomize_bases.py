"""Remote bases and files in a kustomization, compared with the real kustomize on loopback."""

import subprocess

import pytest
import yaml

from diffs.inputs.builder import build_sides
from diffs.inputs.options import BuildOptions
from diffs.kustomize.config.remote_paths import parse_folder
from diffs.load.sources import open_path
from diffs.model.errors import InputError
from diffs.model.limits import DEFAULT_LIMITS
from diffs.remote.local import LocalSources
from tests.support.loopback import serving
from tests.support.needs import program
from tests.support.remotes import config_map, own_settings
from tests.support.repositories import commit, git

pytestmark = pytest.mark.usefixtures(own_settings.__name__)


def build(folder, *stand_ins, fetch=False):
    options = BuildOptions(sources=(LocalSources(stand_ins, DEFAULT_LIMITS, fetch),))
    return build_sides([open_path(str(folder))], None, options)[0]


@pytest.mark.parametrize(
    ("url", "repository", "path", "ref"),
    [
        ("github.com/a/b/c/d?ref=v1", "https://github.com/a/b", "c/d", "v1"),
        ("git@github.com:a/b.git/c", "git@github.com:a/b.git", "c", ""),
        ("ssh://git@github.com/a/b//c?version=2", "git@github.com:a/b", "c", "2"),
        (
            "git::https://x.example/a/b/c//d?timeout=9&ref=e/f",
            "https://x.example/a/b/c",
            "d",
            "e/f",
        ),
        ("https://x.example/a/b/_git/c/d", "https://x.example/a/b/_git/c", "d", ""),
        ("ssh://me@x.example:22/a/b/c.git", "ssh://me@x.example:22/a/b/c.git", "", ""),
    ],
)
def test_a_url_names_a_repository_a_folder_and_a_ref(url, repository, path, ref):
    assert parse_folder(url)[:3] == (repository, path, ref)


def test_remote_bases_components_and_files_build_as_in_kustomize(gitea, tmp_path):
    files = {
        "base/kustomization.yaml": "resources: [a.yaml]\n"
        "configMapGenerator: [{name: made, literals: [a=b]}]",
        "base/a.yaml": config_map("a", "one"),
        "app/kustomization.yaml": "resources: [../base]\nnamePrefix: app-",
        "extra/kustomization.yaml": "kind: Component\ncommonAnnotations: {extra: 'yes'}",
    }
    commit(tmp_path / "remote", files)
    git(tmp_path / "remote", "tag", "v1")
    commit(tmp_path / "remote", {"base/a.yaml": config_map("a", "two")})
    url = gitea.account().push(tmp_path / "remote", "remote")

    def answer(request):
        name = request.path.rpartition("/")[2].removesuffix(".yaml")
        return (200, config_map(name, "web").encode(), {}) if "?" not in name else (404, {}, {})

    with serving(answer) as web:
        bases = [f"{url}//app?ref=v1", f"{url.removesuffix('.git')}/base"]
        kustomization = {
            "resources": [*bases, f"{web}/a/b/file.yaml", f"{web}/a/b/install"],
            "components": [f"{url}/extra"],
            "buildMetadata": ["originAnnotations"],
        }
        commit(tmp_path / "own", {"kustomization.yaml": yaml.safe_dump(kustomization)})
        printed = subprocess.check_output([program("kustomize"), "build", tmp_path / "own"])
        fetched = build(tmp_path / "own", fetch=True)
    for built in (fetched, build(tmp_path / "own")):
        assert [resource.body for resource in built.resources] == list(yaml.safe_load_all(printed))


@pytest.mark.parametrize(
    ("named", "cause"),
    [
        ("../own", "outside its repository"),
        ("link.yaml", "outside its repository"),
        ("https://me:hunter2@git.example/a/b", "a cycle"),
        ("https://me:hunter2@git.example/a/b//gone", "git.example/a/b/gone is not a folder"),
        ("https://me:hunter2@git.example/a/b//../own", "outside its repository"),
    ],
)
def test_a_remote_base_stays_in_its_repository(tmp_path, named, cause):
    own = {"kustomization.yaml": "resources: [https://git.example/a/b]", "a": config_map("a", "b")}
    commit(tmp_path / "own", own)
    commit(tmp_path / "copy", {"kustomization.yaml": f"resources: ['{named}']"})
    (tmp_path / "copy/link.yaml").symlink_to("../own/a")
    with pytest.raises(InputError, match=cause) as raised:
        build(tmp_path / "own", f"https://git.example/a/b={tmp_path / 'copy'}")
    assert "hunter2" not in str(raised.value)
