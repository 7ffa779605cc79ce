"""Flux objects as text, for the repositories of tests/support/repositories.py."""

import json

from tests.support.repositories import flux_kustomization

URL = "https://git.example.com/fleet"
OWN = {"kind": "GitRepository", "name": "flux-system"}
_VERSIONS = {
    "ArtifactGenerator": "source.extensions.fluxcd.io/v1beta1",
    "HelmRelease": "helm.toolkit.fluxcd.io/v2",
    "ResourceSet": "fluxcd.controlplane.io/v1",
    "FluxInstance": "fluxcd.controlplane.io/v1",
    "ExternalSecret": "external-secrets.io/v1",
}


def flux_object(kind, name, **spec):
    version = _VERSIONS.get(kind, "source.toolkit.fluxcd.io/v1")
    head = f"apiVersion: {version}\nkind: {kind}\n"
    return f"{head}metadata: {{name: {name}, namespace: flux-system}}\nspec: {json.dumps(spec)}\n"


def data_object(kind, name, **data):
    section = "stringData" if kind == "Secret" else "data"
    sops = "sops: {mac: x}\n" if "ENC[" in str(data) else ""
    metadata = f"metadata: {{name: {name}, namespace: flux-system}}\n"
    return f"apiVersion: v1\nkind: {kind}\n{metadata}{section}: {json.dumps(data)}\n{sops}"


def encrypted(text):
    return f"ENC[AES256_GCM,data:{text},iv:aXY=,tag:dGFn,type:str]"


def cluster(*objects, **source):
    """Give the files of a cluster's entry point, which holds the objects."""
    own = flux_object("GitRepository", "flux-system", **{"url": URL, **source})
    root = flux_kustomization("flux-system", "./cluster", decryption={"provider": "sops"})
    return {
        "cluster/flux-system/gotk-sync.yaml": f"{own}---\n{root}",
        "cluster/objects.yaml": "---\n".join(objects),
    }


def after(plan, name):
    return next(change.after for change in plan.changes if change.address.endswith(f"/{name}"))


def said(plan):
    """Give the messages by code, without the notes that any custom resource gets."""
    found = [one for one in plan.diagnostics if one.code != "no-schema"]
    return {one.code: " ".join(f.message for f in found if f.code == one.code) for one in found}
