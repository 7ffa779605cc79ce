"""Name the kinds of Flux's objects, by group and kind, and the file that starts Flux."""

from typing import Final

from diffs.model.lazy_regex import lazy

KUSTOMIZATION: Final = ("kustomize.toolkit.fluxcd.io", "Kustomization")
HELM_RELEASE: Final = ("helm.toolkit.fluxcd.io", "HelmRelease")
GENERATOR: Final = ("source.extensions.fluxcd.io", "ArtifactGenerator")
RESOURCE_SET: Final = ("fluxcd.controlplane.io", "ResourceSet")
INSTANCE: Final = ("fluxcd.controlplane.io", "FluxInstance")
SOURCES: Final = "source.toolkit.fluxcd.io"
SYNC_FILE: Final = "flux-system/gotk-sync.yaml"
INSTANCE_KIND: Final = lazy(r"""(?m)^kind:\s*["']?FluxInstance\b""")
