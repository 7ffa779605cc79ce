"""Every benchmark, or those named, as the table in docs/performance.md."""

import sys
from importlib import import_module

from benchmarks.harness import report

NAMES = (
    "offline",
    "references",
    "live",
    "kustomize",
    "flux",
    "argo_cd",
    "cluster_api",
    "crossplane",
    "terraform",
    "redaction",
    "bombs",
    "page",
    "dashboard",
    "idle",
)

report(*(import_module(f"benchmarks.{name}").measure for name in sys.argv[1:] or NAMES))
