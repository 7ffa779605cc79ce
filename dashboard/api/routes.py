"""Every router of the API."""

from dashboard.api import (
    accounts,
    applies,
    audit,
    drift,
    erasure,
    gate,
    metrics,
    plans,
    repositories,
    reviews,
    targets,
    webhooks,
)
from dashboard.api.root import Api

api = Api(title="topoplan", version="1", urls_namespace="api")
for module in (
    plans,
    erasure,
    reviews,
    applies,
    gate,
    targets,
    drift,
    repositories,
    audit,
    accounts,
    webhooks,
    metrics,
):
    api.add_router("", module.router)
