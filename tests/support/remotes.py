"""Charts and other remote sources, and a way to open them as a build does."""

from diffs.inputs.archive import pack_files
from diffs.model.limits import DEFAULT_LIMITS
from diffs.remote.local import LocalSources
from diffs.remote.resolver import Resolver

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


def text_of(opened, name):
    tree = opened.source.tree
    return tree.read(tree.resolve(opened.source.path, name)).decode()
