"""Every router of the API."""

from dashboard.api import accounts, applies, audit, gate, reviews, targets, webhooks
from dashboard.api.auth import TokenAuth
from dashboard.api.root import Api

api = Api(title="topoplan", version="1", urls_namespace="api", auth=TokenAuth())
for module in (reviews, applies, gate, targets, audit, accounts, webhooks):
    api.add_router("", module.router)
