"""Argo CD's objects, as the text of files."""

import json

from diffs.model.merge_patch import apply_merge_patch
from tests.support.repositories import plan_edit

URL = "https://git.example.com/platform/deploy.git"
LOCAL = "https://kubernetes.default.svc"
FINALIZER = "resources-finalizer.argocd.argoproj.io"


def manifest(api_version, kind, name, metadata=None, **fields):
    metadata = {"name": name, "namespace": "argocd"} | (metadata or {})
    body = {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}
    return "".join(f"{key}: {json.dumps(value)}\n" for key, value in body.items())


def app_spec(path, namespace="shop", **more):
    """Describe automated sync with pruning. `more` is a merge patch, so None drops a field."""
    spec = {
        "project": "default",
        "source": {"repoURL": URL, "targetRevision": "HEAD", "path": path},
        "destination": {"server": LOCAL, "namespace": namespace},
        "syncPolicy": {"automated": {"prune": True}},
    }
    return apply_merge_patch(spec, more)


def application(name, path, finalizer=False, **more):
    metadata = {"finalizers": [FINALIZER]} if finalizer else {}
    spec = app_spec(path, **more)
    return manifest("argoproj.io/v1alpha1", "Application", name, metadata, spec=spec)


def application_set(generators, name, spec, set_name="fleet", metadata=None, **more):
    template = {"metadata": {"name": name}, "spec": spec}
    spec = {"generators": generators, "template": template, **more}
    return manifest("argoproj.io/v1alpha1", "ApplicationSet", set_name, metadata, spec=spec)


def listed(*names):
    return {"list": {"elements": [{"name": name} for name in names]}}


def cluster_secret(name, metadata=None, **labels):
    labels = {"argocd.argoproj.io/secret-type": "cluster", **labels}
    data = {
        "name": name,
        "server": f"https://{name}.k8s.example:6443",
        "config": json.dumps({"bearerToken": f"made-up-token-of-{name}"}),
    }
    metadata = {"labels": labels} | (metadata or {})
    return manifest("v1", "Secret", f"cluster-{name}", metadata, stringData=data)


def plan_argo(new, old=None, **options):
    return plan_edit(new, old, **{"roots": ("boot",), "repo_urls": (URL,)} | options)


def effects(plan):
    """Give each change as `action Kind name`, after its scope unless that is Argo CD's own."""
    changes = (change for change in plan.changes if change.action != "unchanged")
    own = None, "boot", "in-cluster"
    return sorted(
        f"{'' if c.scope in own else f'{c.scope}: '}{c.action} {c.kind} {c.name}" for c in changes
    )


def said(plan, code):
    return " ".join(found.message for found in plan.diagnostics if found.code == code)


def after(plan, kind, name):
    return next(c.after for c in plan.changes if (c.kind, c.name) == (kind, name))
