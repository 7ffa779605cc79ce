"""Every router of the API."""

from dashboard.api.auth import TokenAuth
from dashboard.api.root import Api

api = Api(title="topoplan", version="1", urls_namespace="api", auth=TokenAuth())
