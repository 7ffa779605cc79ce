"""Work out the Kubernetes version and API versions that charts are told of."""

from collections.abc import Iterable

from diffs.inputs.options import BuildOptions
from diffs.load.capabilities import Capabilities, Discoverable, served_by, served_by_files
from diffs.load.trees import Source
from diffs.merge.builtin import retired, table
from diffs.model.baseline import Store


def find_capabilities(options: BuildOptions, manifests: Iterable[Source]) -> Capabilities:
    """Ask the cluster. Without one, go by the built-in kinds and by the snapshot."""
    stored, version = options.stored, options.charts.kube_version
    if isinstance(stored, Discoverable):
        found = stored.capabilities()
    else:
        served = retired.api_versions_of(version or table.kubernetes_version())
        for resource in stored if isinstance(stored, Store) else ():
            served += [resource.api_version, f"{resource.api_version}/{resource.kind}"]
            served += served_by(resource.body)
        found = Capabilities(f"v{table.kubernetes_version()}.0", tuple(served))
    files = (file.tree.peek(file.path) for file in manifests if file.tree.is_file(file.path))
    every = {*found.api_versions, *served_by_files(files), *options.charts.api_versions}
    # Naming a kind says that its API version is served too.
    every |= {name.rpartition("/")[0] for name in every if name.rpartition("/")[2][:1].isupper()}
    return found._replace(version=version or found.version, api_versions=tuple(sorted(every)))
