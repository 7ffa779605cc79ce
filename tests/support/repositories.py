"""Small repositories, as dicts from path to text, and their plans."""

import json
import os
import subprocess
import sys

from diffs.inputs.builder import build_sides
from diffs.inputs.options import BuildOptions
from diffs.load.sources import open_upload
from diffs.planning.digests import intent_digest
from diffs.planning.planner import make_plan
from diffs.planning.request import PlanInputs
from tests.support.needs import program

CLAIM = """apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: uploads}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
"""


def settings(name="settings", **data):
    return (
        f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\ndata: {json.dumps(data)}\n"
    )


def flux_kustomization(name, path, **more):
    spec = {
        "path": path,
        "prune": True,
        "sourceRef": {"kind": "GitRepository", "name": "flux-system"},
    }
    return (
        "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n"
        f"metadata: {{name: {name}, namespace: flux-system}}\nspec: {json.dumps(spec | more)}\n"
    )


def without(files, *prefixes):
    return {name: text for name, text in files.items() if not name.startswith(prefixes)}


def upload(files):
    """A README keeps a lone file or folder from being taken for the whole upload."""
    files = {"LICENSE": ""} | files
    return open_upload((f"./{name}", text.encode()) for name, text in files.items())


def plan_edit(new, old=None, **options):
    sides = build_sides(upload(new), None if old is None else upload(old), BuildOptions(**options))
    return make_plan(PlanInputs(*sides))


def intent_of(new, old=None, **options):
    sides = build_sides(upload(new), None if old is None else upload(old), BuildOptions(**options))
    return intent_digest(sides[0], b"key")


def actions(plan):
    return {change.address: change.action for change in plan.changes if change.is_notable}


def codes(plan):
    return [(found.severity, found.code) for found in plan.diagnostics]


def write(folder, files):
    """Write files into a folder. None deletes a file."""
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink() if text is None else path.write_bytes(text.encode())


def git(folder, *arguments):
    settings = ["user.name=test", "user.email=test@example.com", "protocol.file.allow=always"]
    command = [program("git"), *(f for s in settings for f in ("-c", s)), *map(str, arguments)]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def commit(folder, files=None):
    folder.mkdir(exist_ok=True)
    write(folder, files or {})
    git(folder, "init", "-q", "-b", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "edit", "--allow-empty")


def run(folder, *arguments, **environment):
    command = [sys.executable, "-m", "dashboard.cli", *map(str, arguments)]
    environment = os.environ | environment
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
