"""A real function, built with Crossplane's SDK. As a script, it serves on a loopback port."""

import asyncio
import os
import socket
import subprocess
import sys
from contextlib import contextmanager

from crossplane.function import request, resource, response, runtime
from crossplane.function.proto.v1 import run_function_pb2_grpc as service

from tests.support.needs import free_port, wait_for


class Buckets(service.FunctionRunnerServiceServicer):
    """Composes a Bucket. The composite's `spec.act` makes it misbehave."""

    calls = 0

    async def RunFunction(self, req, context):  # noqa: N802
        self.calls += 1
        xr, rsp = resource.struct_to_dict(req.observed.composite.resource), response.to(req)
        spec, given = xr["spec"], resource.struct_to_dict(req.input)
        await self._act(spec, rsp)
        fields = {key: value for key, value in given.items() if key not in ("apiVersion", "kind")}
        if "site" in spec:
            response.require_resources(
                rsp, "site", "example.org/v1", "Site", match_name=spec["site"]
            )
            fields["zone"] = (request.get_required_resource(req, "site") or {}).get("zone")
        if "password" in spec:
            fields["login"] = spec["password"].upper()
        if "net" in req.observed.resources:
            network = resource.struct_to_dict(req.observed.resources["net"].resource)
            fields["network"] = network["status"]["atProvider"]["id"]
            assert "known after apply" not in str(req)
        if spec.get("act") == "count":
            fields["calls"] = self.calls
        body = {"apiVersion": "cloud.example.org/v1", "kind": "Bucket"}
        resource.update(rsp.desired.resources["db"], body | {"spec": {"forProvider": fields}})
        return rsp

    async def _act(self, spec, rsp):
        match spec.get("act"):
            case "hang":
                await asyncio.sleep(60)
            case "die":
                os._exit(1)
            case "raise":
                raise ValueError("a bug")
            case "fatal":
                response.fatal(rsp, f"cannot use {spec.get('password', 'that')[::-1]}")
            case "warn":
                response.warning(rsp, "the zone is full")


@contextmanager
def running_function(certificates=None):
    """Yield the address. With a folder of certificates, the function requires mutual TLS."""
    port = free_port()
    arguments = [f"127.0.0.1:{port}", *filter(None, [certificates])]

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([sys.executable, "-m", __name__, *arguments]) as process:
        try:
            wait_for(listens, "the function")
            yield arguments[0]
        finally:
            process.kill()


if __name__ == "__main__":
    credentials = runtime.load_credentials(sys.argv[2]) if sys.argv[2:] else None
    runtime.serve(Buckets(), sys.argv[1], creds=credentials, insecure=credentials is None)
