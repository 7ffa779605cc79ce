"""Objects with the markers of Helm, Flux and Argo CD, and plans of followed objects."""

from dataclasses import replace

from diffs.inputs.submission import Submission
from diffs.model.merge_patch import apply_merge_patch
from diffs.model.resource import Resource
from diffs.planning.planner import make_plan
from diffs.planning.request import PlanInputs, PlanOptions
from tests.support.objects import named
from tests.support.plans import submission_of

FLUX = "kustomize.toolkit.fluxcd.io/"
SYNC_OPTIONS = "argocd.argoproj.io/sync-options"
ARGO_HOOK = "argocd.argoproj.io/hook"
HELM_HOOK = "helm.sh/hook"
HELM_KEEP = {"helm.sh/resource-policy": "keep"}


def marked(body, markers, section="annotations"):
    return apply_merge_patch(body, {"metadata": {section: markers}})


def job(name="migrate", tag="1"):
    pod = {"restartPolicy": "Never", "containers": [{"name": "run", "image": f"tools:{tag}"}]}
    return named("batch/v1", "Job", name, spec={"template": {"spec": pod}})


def unnamed(body):
    return apply_merge_patch(body, {"metadata": {"name": None, "generateName": "run-"}})


def claim(name="data", storage_class="slow"):
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": storage_class,
        "resources": {"requests": {"storage": "1Gi"}},
    }
    return named("v1", "PersistentVolumeClaim", name, spec=spec)


def applied_by(applier, *bodies):
    return Submission([Resource(body, applier=applier) for body in bodies])


def followed_plan(applier, desired, base=None, current=None, **on_the_base):
    earlier = None if base is None else applied_by(replace(applier, **on_the_base), *base)
    inputs = PlanInputs(applied_by(applier, *desired), earlier, submission_of(current))
    return make_plan(inputs, PlanOptions())


def actions(plan):
    return {change.name: change.action for change in plan.changes}


def codes(plan):
    return {diagnostic.code for diagnostic in plan.diagnostics}


def risks(plan):
    return {risk.rule for risk in plan.risks}
