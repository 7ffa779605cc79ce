"""Makes Terraformers that keep their workspaces in a cluster."""

from dataclasses import dataclass, field

from diffs.kube.connect import from_files
from diffs.kube.connection import Connection
from diffs.kube.object_store import ClusterObjectStore
from diffs.terraform.terraformer.run import Runtime
from diffs.terraform.terraformer.terraformer import Terraformer, default_initializer


@dataclass(frozen=True)
class TerraformerFactory:
    runtime: Runtime = field(default_factory=Runtime)

    default_initializer = staticmethod(default_initializer)

    def new(self, client: Connection, purpose: str, namespace: str, name: str) -> Terraformer:
        """It only works out the names: nothing is contacted or run."""
        return Terraformer(ClusterObjectStore(client), purpose, namespace, name, self.runtime)

    def new_for_config(
        self, kubeconfig: str | None, purpose: str, namespace: str, name: str
    ) -> Terraformer:
        """From a trusted kubeconfig file, or with None from the one that kubectl would use."""
        return self.new(from_files(kubeconfig), purpose, namespace, name)
