"""Send one RunFunction request. Importing this needs the `functions` extra."""

import hashlib
from pathlib import Path
from typing import Final

import grpc
from crossplane.function.proto.v1 import run_function_pb2 as messages
from google.protobuf import json_format
from google.protobuf.message import DecodeError

from diffs.expand.crossplane.functions.opaque.calls import FunctionFailedError
from diffs.expand.crossplane.values.errors import UnpredictableError
from diffs.model.endpoints import Endpoint
from diffs.model.limits import MEGABYTE, Limits
from diffs.model.provenance import Cause
from diffs.model.values import Object, as_list, as_map, canonical

# Older functions serve only the second, whose messages are the same on the wire.
_METHODS: Final = [
    f"/apiextensions.fn.proto.{version}.FunctionRunnerService/RunFunction"
    for version in ("v1", "v1beta1")
]
_CAPABILITIES: Final = [
    f"CAPABILITY_{name}" for name in ("CAPABILITIES", "REQUIRED_RESOURCES", "CONDITIONS")
]
# After this many calls in a row without an answer, the other composites are not kept waiting too.
_MOST_BREAKDOWNS: Final = 3
_LONGEST_MESSAGE: Final = 600


class GrpcClient:
    def __init__(self, endpoint: Endpoint, where: Cause) -> None:
        self._endpoint, self._where, self._limits = endpoint, where, Limits.from_environment()
        self._methods = list(_METHODS)
        self._breakdowns: list[str] = []
        options = [
            ("grpc.max_receive_message_length", min(self._limits.max_upload_mb, 2047) * MEGABYTE),
            # Requests hold secrets, so they go only to the address that was named.
            ("grpc.enable_http_proxy", 0),
            ("grpc.service_config_disable_resolution", 1),
            ("grpc.use_local_subchannel_pool", 1),
        ]
        # With a scheme, a host named `unix` is not taken for a socket file.
        target = f"dns:///{endpoint.address}"
        self._channel = (
            grpc.secure_channel(target, self._credentials(), options)
            if endpoint.uses_tls
            else grpc.insecure_channel(target, options)
        )

    def run(self, request: Object) -> Object:
        response = self._send(self._encoded(request))
        for result in as_list(response.get("results")):
            if result.get("severity") == "SEVERITY_FATAL":
                text = " ".join(result.get("message", "").split())[:_LONGEST_MESSAGE].rstrip(".")
                raise FunctionFailedError(
                    text, self._where, "the function returns a fatal result: "
                )
        if as_map(response.get("requirements")).get("schemas"):
            raise self._unknown("asks for OpenAPI schemas, which topoplan does not send")
        return {key: value for key, value in response.items() if key != "meta"}

    def _encoded(self, request: Object) -> bytes:
        tag = hashlib.sha256(canonical(request)).hexdigest()
        # Credentials are never read. A function that needs them fails, and the result is unknown.
        sent = {k: v for k, v in request.items() if k != "credentials" and v is not None}
        sent["meta"] = {"tag": tag, "capabilities": _CAPABILITIES}
        try:
            message = json_format.ParseDict(sent, messages.RunFunctionRequest())
        except json_format.ParseError:  # Its text would quote the value.
            raise self._unknown("cannot be sent connection details that are not base64") from None
        encoded: bytes = message.SerializeToString()
        return encoded

    def _send(self, request: bytes) -> Object:
        seconds = self._limits.max_function_seconds
        while len(self._breakdowns) < _MOST_BREAKDOWNS:
            try:
                answer = self._channel.unary_unary(self._methods[0])(request, timeout=seconds)
                self._breakdowns.clear()
                return as_map(
                    json_format.MessageToDict(messages.RunFunctionResponse.FromString(answer))
                )
            except (DecodeError, ValueError, json_format.Error):
                raise self._unknown("sends an answer that is no RunFunctionResponse") from None
            except grpc.RpcError as error:
                code, details = error.code(), " ".join(str(error.details()).split())
            if code == grpc.StatusCode.UNIMPLEMENTED and self._methods[1:]:
                del self._methods[0]
                continue
            if code == grpc.StatusCode.DEADLINE_EXCEEDED:
                what = f"does not answer within {seconds} seconds (TOPOPLAN_MAX_FUNCTION_SECONDS)"
            elif code in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.UNIMPLEMENTED):
                how = "with" if self._endpoint.uses_tls else "without"
                what = f"cannot be reached {how} TLS, or has stopped ({code.name})"
            else:
                preface = f"the function raises an error ({code.name}): "
                raise FunctionFailedError(details[:_LONGEST_MESSAGE], self._where, preface)
            self._breakdowns.append(what)
            break
        raise self._unknown(self._breakdowns[-1])

    def _credentials(self) -> grpc.ChannelCredentials:
        """Read the files as Crossplane names them. Without ca.crt, gRPC's own roots count."""
        folder = self._endpoint.certificates
        files = [Path(folder, name) for name in ("ca.crt", "tls.key", "tls.crt")] if folder else []
        try:
            found = [file.read_bytes() if file.exists() else None for file in files]
        except OSError as error:
            raise self._unknown(f"has certificates that cannot be read: {error.strerror}") from None
        if files and (found[1] is None) != (found[2] is None):
            raise self._unknown("needs both tls.crt and tls.key, or neither")
        return grpc.ssl_channel_credentials(*found)

    def _unknown(self, what: str) -> UnpredictableError:
        message = f'function "{self._endpoint.name}" at {self._endpoint.address} {what}'
        return UnpredictableError("function", message, self._where)
