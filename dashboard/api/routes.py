"""Every router of the API."""

from dashboard.api import (
    accounts,
    applies,
    audit,
    erasure,
    gate,
    metrics,
    plans,
    reviews,
    targets,
    webhooks,
)
from dashboard.api.root import Api

api = Api(title="topoplan", version="1", urls_namespace="api")
for module in (plans, erasure, reviews, applies, gate, targets, audit, accounts, webhooks, metrics):
    api.add_router("", module.router)
