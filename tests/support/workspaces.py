"""Configuration that needs no provider, and a look at what a workspace keeps in its cluster."""

import base64
import json
import uuid

from diffs.kube.connect import from_files
from diffs.kube.object_store import ClusterObjectStore

PASSWORD = "correct-horse-battery"
MAIN = f"""
variable "cidr" {{ default = "10.1.0.0/16" }}
variable "key" {{
  default   = "{PASSWORD}"
  sensitive = true
}}
resource "terraform_data" "network" {{ input = {{ cidr = var.cidr, key = var.key }} }}
output "cidr" {{ value = terraform_data.network.output.cidr }}
output "unmarked" {{ value = terraform_data.network.output }}
output "marked" {{
  value     = var.key
  sensitive = true
}}
"""


def then_run(command):
    """MAIN, and a second resource that runs a command once the first exists."""
    provisioner = f'provisioner "local-exec" {{ command = {json.dumps(command)} }}'
    depends = "depends_on = [terraform_data.network]"
    return f'{MAIN}resource "terraform_data" "second" {{\n{depends}\n{provisioner}\n}}\n'


def journal(apply):
    return {step["address"]: step["state"] for step in apply["journal"]}


class Kept:
    def __init__(self, api_server):
        self.name = f"w{uuid.uuid4().hex[:8]}"
        self.store = ClusterObjectStore(from_files(str(api_server.kubeconfig())))
        self.settings = {
            "kubeconfig": api_server.kubeconfig().read_text(),
            "workspace": {"purpose": "infra", "namespace": "default", "name": self.name},
        }

    def resources(self):
        """The names in the state, or None if there is no state."""
        secret = self.store.get("v1", "Secret", "default", f"{self.name}.infra.tf-state")
        if secret is None:
            return None
        state = json.loads(base64.b64decode(secret["data"]["terraform.tfstate"]) or "{}")
        return sorted(resource["name"] for resource in state.get("resources", []))

    def is_locked(self):
        name = f"{self.name}.infra.tf-lock"
        return self.store.get("coordination.k8s.io/v1", "Lease", "default", name) is not None
