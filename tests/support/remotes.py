"""Charts and other remote sources, and a way to open them as a build does."""

import os

import pytest

from diffs.inputs.archive import pack_files
from diffs.model.limits import DEFAULT_LIMITS
from diffs.remote.cache import Cache
from diffs.remote.fetchers import ServerFetcher
from diffs.remote.local import LocalSources
from diffs.remote.resolver import Resolver
from tests.support.needs import program

_TEMPLATE = """apiVersion: v1
kind: ConfigMap
metadata: {name: %s}
data: {note: "%s"}
"""


def chart(name, version, note=None):
    """Give the bytes of a packaged chart with one ConfigMap."""
    files = {
        "Chart.yaml": f"apiVersion: v2\nname: {name}\nversion: {version}\n",
        "templates/settings.yaml": _TEMPLATE % (name, note or version),
    }
    return pack_files({f"{name}/{path}": text.encode() for path, text in files.items()})


def chart_folder(folder, *packages):
    """Fill a folder for --source. Each package is a name and a version."""
    folder.mkdir(exist_ok=True)
    for name, version, *note in packages:
        (folder / f"{name}-{version}.tgz").write_bytes(chart(name, version, *note))
    return folder


def resolver(*stand_ins, limits=DEFAULT_LIMITS, **options):
    return Resolver([LocalSources(stand_ins, limits, **options)], limits)


def server_resolver(folder, hosts, limits=DEFAULT_LIMITS):
    return Resolver([ServerFetcher(Cache(folder, limits), limits, hosts, 600)], limits)


@pytest.fixture
def own_settings(tmp_path, monkeypatch):
    """Give the test an empty home and cache, and none of the developer's logins or proxies."""
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith(("HELM_", "XDG_", "DOCKER_", "GIT_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("TOPOPLAN_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("TOPOPLAN_HELM", program("helm"))


def text_of(opened, name):
    tree = opened.source.tree
    return tree.read(tree.resolve(opened.source.path, name)).decode()


def config_map(name, value):
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  value: {value}\n"
