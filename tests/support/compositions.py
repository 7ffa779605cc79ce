"""Small Crossplane objects, and the cluster that a plan of them would leave behind."""

import itertools

from diffs.merge.emulated import EmulatedApply
from diffs.merge.helper import PatchOptions
from diffs.merge.schemas import Schemas
from diffs.model.values import clone
from diffs.planning.planner import render_generated
from tests.support.plans import inputs_of

API = "platform.example.org/v1"
RESOURCE_NAME = "crossplane.io/composition-resource-name"
OPEN = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


def xrd(kind="XStore", claim=None, spec=OPEN, version="v1", **settings):
    names = {"claimNames": {"kind": claim, "plural": f"{claim.lower()}s"}} if claim else {}
    schema = {"type": "object", "properties": {"spec": spec, "status": OPEN}}
    served = {"name": "v1", "served": True, "referenceable": True}
    return {
        "apiVersion": f"apiextensions.crossplane.io/{version}",
        "kind": "CompositeResourceDefinition",
        "metadata": {"name": f"{kind.lower()}s.platform.example.org"},
        "spec": {
            "group": "platform.example.org",
            "names": {"kind": kind, "plural": f"{kind.lower()}s"},
            "versions": [served | {"schema": {"openAPIV3Schema": schema}}],
            **names,
            **settings,
        },
    }


def composition(*steps, kind="XStore", name=None, labels=None, **spec):
    pipeline = {"mode": "Pipeline", "pipeline": list(steps)} if steps else {}
    return {
        "apiVersion": "apiextensions.crossplane.io/v1",
        "kind": "Composition",
        "metadata": {"name": name or kind.lower()} | ({"labels": labels} if labels else {}),
        "spec": {"compositeTypeRef": {"apiVersion": API, "kind": kind}, **pipeline, **spec},
    }


def step(function, **written):
    reference = {"step": function, "functionRef": {"name": f"function-{function}"}}
    return reference | ({"input": written} if written else {})


def patching(*resources, **rest):
    return step("patch-and-transform", resources=list(resources), **rest)


def templating(template, **rest):
    return step("go-templating", source="Inline", inline={"template": template}, **rest)


def kcl(source, name="kcl", **spec):
    written = {"apiVersion": "krm.kcl.dev/v1alpha1", "kind": "KCLInput"}
    return step("kcl", **written, spec={"source": source, **spec}) | {"step": name}


def kcl_bucket(fields, name="db", before=""):
    """KCL that composes one Bucket. `fields` are those of its `spec.forProvider`."""
    return f"""{before}
_oxr = option("params").oxr
items = [{{
    apiVersion = "cloud.example.org/v1"
    kind = "Bucket"
    metadata.annotations = {{"krm.kcl.dev/composition-resource-name" = "{name}"}}
    spec.forProvider = {{
        {fields}
    }}
}}]
"""


def environment(*sources, **rest):
    listed = [{"ref": {"name": s}} if isinstance(s, str) else s for s in sources]
    return step("environment-configs", spec={"environmentConfigs": listed, **rest})


def config(name, labels=None, **data):
    return {
        "apiVersion": "apiextensions.crossplane.io/v1beta1",
        "kind": "EnvironmentConfig",
        "metadata": {"name": name} | ({"labels": labels} if labels else {}),
        "data": data,
    }


def resource(name, *patches, kind="Bucket", spec=None, **provider):
    base = {"apiVersion": "cloud.example.org/v1", "kind": kind}
    spec = {"forProvider": provider} | (spec or {})
    return {"name": name, "base": base | {"spec": spec}, "patches": list(patches)}


def patch(source, target, *transforms, kind="FromCompositeFieldPath", **policy):
    """A target without a dot is a field of `spec.forProvider`."""
    target = target if "." in target else f"spec.forProvider.{target}"
    written = {"type": kind, "fromFieldPath": source, "toFieldPath": target}
    extras = {"transforms": list(transforms), "policy": policy}
    return written | {key: value for key, value in extras.items() if value}


def fmt(layout):
    return {"type": "string", "string": {"type": "Format", "fmt": layout}}


def composite(name="shop", kind="XStore", namespace=None, **spec):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": API, "kind": kind, "metadata": metadata, "spec": spec}


def converged(objects, status=None, owned=True):
    """A snapshot with each composite's resources in it. `status` is by resource name."""
    stored = clone(objects)
    composites = [body for body in stored if body["apiVersion"] == API]
    numbers = itertools.count()
    for body in composites:
        body["metadata"]["uid"] = f"uid-{next(numbers)}"
    for parent in composites:
        shared = [
            body
            for body in stored
            if (body["apiVersion"] != API and "spec" in body) or "data" in body
        ]
        rendered = render_generated(inputs_of([*shared, parent]))
        for body in rendered:
            if body["metadata"]["ownerReferences"][0]["name"] != parent["metadata"]["name"]:
                continue
            child = _stored(body, parent, f"{next(numbers):05d}", owned)
            child["status"] = (status or {}).get(body["metadata"]["annotations"][RESOURCE_NAME], {})
            settings = parent["spec"]
            if "namespace" in parent["metadata"]:
                settings = settings.setdefault("crossplane", {})
            identity = {key: child["metadata"].get(key) for key in ("name", "namespace")}
            reference = {"apiVersion": child["apiVersion"], "kind": child["kind"]} | identity
            settings.setdefault("resourceRefs", []).append(
                {k: v for k, v in reference.items() if v}
            )
            stored.append(child)
            if child["apiVersion"] == API:
                composites.append(child)
    return stored


def _stored(body, parent, number, owned):
    metadata = body["metadata"]
    metadata["name"] = metadata["name"].replace("xxxxx", number)
    metadata["ownerReferences"][0]["uid"] = parent["metadata"]["uid"]
    if owned:
        options = PatchOptions(field_manager="apiextensions.crossplane.io/composed/abc")
        body = clone(EmulatedApply(Schemas(lambda group, kind: None)).adopt(body, options))
    body["metadata"]["uid"] = f"uid-{number}"
    return body


def composed(plan):
    """The changes that Crossplane would make, by resource name."""
    changes = [change for change in plan.changes if change.origin.role]
    by_role = {change.origin.role: change for change in changes}
    assert len(by_role) == len(changes)
    return by_role


def actions(plan):
    return {role: change.action for role, change in composed(plan).items()}


def provider(change):
    return change.after["spec"]["forProvider"]


def messages(plan, code):
    return [diagnostic.message for diagnostic in plan.diagnostics if diagnostic.code == code]


def verdicts(plan):
    return {owner.name: owner.verdict for owner in plan.owners}
