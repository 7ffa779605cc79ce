"""Predicts the names that the topology controller generates."""

from typing import Final

from diffs.expand.cluster_api.topology.inputs import ReconcileError, Role
from diffs.gotemplate import PLAIN, TemplateError, compile_template
from diffs.model.values import EARLIER_SUFFIX, RANDOM_SUFFIX, Object

_MAX_NAME: Final = 63
_MAX_PREFIX: Final = _MAX_NAME - len(RANDOM_SUFFIX)


def default_name(cluster: str, role: Role, suffix: str) -> str:
    prefix = f"{cluster}-" if role.name is None else f"{cluster}-{role.name}-"
    return prefix[:_MAX_PREFIX] + suffix


def templated_name(template: str, cluster: str, role: Role, suffix: str) -> str:
    data: Object = {"cluster": {"name": cluster}, "random": suffix}
    if role.name is not None:
        data[role.family] = {"topologyName": role.name}
    try:
        name = compile_template(template, PLAIN).render(data).text
    except TemplateError as error:
        raise ReconcileError(
            "naming-failed", f"the naming template of {role} fails: {error}"
        ) from None
    return name if len(name) <= _MAX_NAME else name[:_MAX_PREFIX] + suffix


def is_made_up(name: str) -> bool:
    return RANDOM_SUFFIX in name or EARLIER_SUFFIX in name
