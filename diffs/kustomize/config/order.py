"""Sorts a build's objects into Kustomize's output order."""

from typing import Final

from diffs.kustomize.config.entries import Entry
from diffs.kustomize.resources.collection import nodes_of
from diffs.kustomize.resources.identity import Gvk, gvk_of, meta_text
from diffs.model.resource import Resource

_FIRST: Final = (
    "Namespace ResourceQuota StorageClass CustomResourceDefinition ServiceAccount"
    " PodSecurityPolicy Role ClusterRole RoleBinding ClusterRoleBinding ConfigMap Secret Endpoints"
    " Service LimitRange PriorityClass PersistentVolume PersistentVolumeClaim Deployment"
    " StatefulSet CronJob PodDisruptionBudget"
)
_LAST: Final = "MutatingWebhookConfiguration ValidatingWebhookConfiguration"


def _ranks(first: list[str], last: list[str]) -> dict[str, int]:
    early = {kind: position - len(first) for position, kind in enumerate(first)}
    return early | {kind: position + 1 for position, kind in enumerate(last)}


_RANKS: Final = _ranks(_FIRST.split(), _LAST.split())


def kind_order(gvk: Gvk, ranks: dict[str, int] = _RANKS) -> tuple[int, str]:
    return ranks.get(gvk.kind, 0), f"{gvk.group or '~G'}_{gvk.version or '~V'}_{gvk.kind or '~K'}"


def in_output_order(resources: list[Resource], kustomization: Entry) -> list[Resource]:
    options, ranks = kustomization.entry("sortOptions"), _RANKS
    order = options.text("order") if "sortOptions" in kustomization else "legacy"
    if order not in ("fifo", "legacy"):
        raise options.place.error("order must be fifo or legacy")
    if "legacySortOptions" in options:
        if order == "fifo":
            raise options.place.error("legacySortOptions needs `order: legacy`")
        lists = options.entry("legacySortOptions")
        ranks = _ranks([*lists.texts("orderFirst")], [*lists.texts("orderLast")])

    def key(resource: Resource) -> tuple[int, str, str]:
        body = nodes_of(resource)
        gvk = gvk_of(body)
        rank, kind = kind_order(gvk, ranks)
        name = f"{meta_text(body, 'namespace') or '~X'}|{meta_text(body, 'name')}"
        # The core Namespace kind sorts before any custom kind that is also called Namespace.
        return rank, "" if (gvk.group, gvk.kind) == ("", "Namespace") and rank else kind, name

    return resources if order == "fifo" else sorted(resources, key=key)
