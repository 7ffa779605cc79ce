"""The server's validation of built-in kinds. Each module has checks by Go type."""

from collections import defaultdict

from diffs.merge import names
from diffs.merge.builtin.table import OBJECT_META, shape_named, struct
from diffs.merge.builtin.validation import (
    autoscaling,
    cluster,
    containers,
    definitions,
    gates,
    jobs,
    metadata,
    network,
    pods,
    storage,
    volumes,
    workloads,
)
from diffs.merge.builtin.validation.checks import Check, Rule
from diffs.merge.builtin.validation.pod_security import pod_security_problems
from diffs.merge.builtin.validation.updates import update_problems
from diffs.merge.fields.shape import Shape
from diffs.merge.problem import Problem, forbidden, invalid, required, unsupported
from diffs.merge.write import Write
from diffs.model.paths import describe
from diffs.model.values import Json, Object, as_list, dig

_MODULES = (
    *(metadata, containers, pods, volumes, workloads, jobs, autoscaling),
    *(network, storage, cluster, definitions, gates),
)
_CHECKS: dict[str, list[Check]] = defaultdict(list)
for _module in _MODULES:
    for _name, _checks in _module.CHECKS.items():
        _CHECKS[_name] += _checks

# OpenAPI calls these required, but the server accepts them empty.
_OPTIONAL = frozenset(
    {
        ("batch.v1.PodFailurePolicy", "rules"),
        ("core.v1.HTTPHeader", "value"),
        ("core.v1.Sysctl", "value"),
        ("core.v1.LimitRangeSpec", "limits"),
        ("discovery.v1.EndpointSlice", "endpoints"),
        ("storage.v1.CSINodeSpec", "drivers"),
        ("storage.v1.TokenRequest", "audience"),
    }
)
_UNCHECKED = frozenset({("autoscaling.v2.MetricIdentifier", "selector")})
# Only an object's own metadata is checked in full. A template has its own, lighter checks.
_CHECKED_APART = ("metadata", "status")
_NAME_RULES: dict[str, Rule] = {
    "apps.v1.StatefulSet": names.dns_label,
    "core.v1.Namespace": names.dns_label,
    "core.v1.Service": names.dns_1035_label,
}
_ANY_FINALIZER = (
    "apiextensions.",
    "apiregistration.",
    "admissionregistration.",
    "policy.",
    "coordination.",
    "node.",
)
_FREELY_NAMED = (
    "rbac.",
    "policy.",
    "apiregistration.",
    "certificates.",
    "core.v1.Event",
    "networking.v1.IPAddress",
)


def builtin_problems(write: Write, shape: Shape) -> list[Problem]:
    """Validate a write. Excuse faults that the stored object has too: its server allows them."""
    problems = _own_metadata_problems(write.new) + _problems(write.new, shape, write.old)
    if problems and write.old is not None:
        excused = set(_object_problems(write.old, shape))
        problems = [problem for problem in problems if problem not in excused]
    problems = _warn_of_gates(write, problems)
    usual = names.path_segment if shape.name.startswith(_FREELY_NAMED) else names.dns_subdomain
    problems += _name_problems(write, _NAME_RULES.get(shape.name, usual))
    lenient = shape.name.startswith(_ANY_FINALIZER)
    problems += _finalizer_problems(
        write, names.qualified_name if lenient else metadata.standard_finalizer
    )
    if write.old is None and shape.name == "networking.v1.Ingress":
        problems += network.ingress_class_problems(write.new)
    if write.old is not None and write.check_immutability:
        problems += update_problems(write, write.old, shape.name)
    if not problems and shape.name == "apiextensions.v1.CustomResourceDefinition":
        problems += definitions.schema_problems(write)
    return problems or list(pod_security_problems(write, shape.name))


def _warn_of_gates(write: Write, problems: list[Problem]) -> list[Problem]:
    for problem in problems:
        if problem.message == gates.GATED:
            write.cannot_tell(
                f"{describe(problem.path)} {gates.GATED}. Unless the cluster has it on, the server "
                "drops the field. Plan with --live to check."
            )
    return [problem for problem in problems if problem.message != gates.GATED]


def metadata_problems(write: Write, name_rule: Rule) -> list[Problem]:
    problems = _name_problems(write, name_rule) + _finalizer_problems(write, names.qualified_name)
    return problems + _own_metadata_problems(write.new)


def _own_metadata_problems(body: Object) -> list[Problem]:
    found = _problems(body["metadata"], shape_named(OBJECT_META))
    return [problem.under("metadata") for problem in found]


def _object_problems(body: Object, shape: Shape) -> list[Problem]:
    return _own_metadata_problems(body) + _problems(body, shape)


def _finalizer_problems(write: Write, rule: Rule) -> list[Problem]:
    new, old = write.new["metadata"], write.old["metadata"] if write.old else {}
    added = [n for n in new.get("finalizers", ()) if n not in as_list(old.get("finalizers"))]
    if added and "deletionTimestamp" in old:
        detail = "no new finalizers can be added if the object is being deleted"
        return [forbidden(detail, "metadata", "finalizers")]
    return [invalid(fault, "metadata", "finalizers") for fault in map(rule, added) if fault]


def _name_problems(write: Write, rule: Rule) -> list[Problem]:
    meta = write.new["metadata"]
    if write.old is not None:
        return []
    if "name" not in meta:
        return [] if "generateName" in meta else [required("metadata", "name")]
    faults = {"name": rule(meta["name"]), "namespace": names.dns_label(meta.get("namespace", "a"))}
    return [invalid(fault, "metadata", key) for key, fault in faults.items() if fault]


def _problems(value: Json, shape: Shape, stored: Json = None) -> list[Problem]:
    """Skip the fields that equal those of `stored`, since their problems would be excused."""
    problems: list[Problem] = []
    if shape.element is not None and shape.element.name:
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            problems += [problem.under(step) for problem in _problems(item, shape.element)]
    elif isinstance(value, dict) and shape.name:
        problems += _struct_problems(value, shape)
        for key, child in value.items():
            if (
                isinstance(child, dict | list)
                and key in shape.fields
                and (shape.name, key) not in _UNCHECKED
                and key not in _CHECKED_APART
                and child != (old := dig(stored, key))
            ):
                problems += [p.under(key) for p in _problems(child, shape.fields[key], old)]
    return problems


def _struct_problems(value: Object, shape: Shape) -> list[Problem]:
    rules = struct(shape.name)
    problems = [
        required(key)
        for key in rules.required
        if value.get(key) in (None, "") and (shape.name, key) not in _OPTIONAL
    ]
    if problems:
        return problems
    for key, choices in rules.enums.items():
        given = value.get(key)
        for choice in given if isinstance(given, list) else (given,):
            if choice is not None and choice not in choices:
                problems.append(unsupported(choice, choices, key))
    for check in _CHECKS.get(shape.name, ()):
        problems += check(value)
    return problems
