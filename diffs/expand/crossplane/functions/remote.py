"""Call a running function over gRPC, as Crossplane does."""

from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from typing import TYPE_CHECKING, Final

from diffs.expand.crossplane.functions.opaque.calls import Explanation
from diffs.expand.crossplane.functions.opaque.source_text import SourceText
from diffs.expand.crossplane.functions.run import PipelineRun
from diffs.expand.crossplane.values.errors import UnpredictableError
from diffs.load.excerpt import Excerpt
from diffs.model.endpoints import Endpoint
from diffs.model.paths import Path, get_at, leaves
from diffs.model.provenance import Cause
from diffs.model.values import Json, Object

if TYPE_CHECKING:
    from diffs.expand.crossplane.functions.grpc_client import GrpcClient

# What functions most often take from a managed resource.
_USUAL_READS: Final = " ".join(
    [f"x.status.atProvider.{key}" for key in ("id", "arn")]
    + [f"x.ConnectionDetails.{key}" for key in ("username", "password", "endpoint", "port")]
)


class RemoteFunction:
    """The OpaqueFunction of one step."""

    reads_observed = reads_connection_details = True

    def __init__(self, step: Excerpt, endpoint: Endpoint) -> None:
        self._step, self._endpoint = step, endpoint
        self._client: GrpcClient | None = None
        # Functions for Python, CUE and the like have their program in their input.
        texts = (text for _, text in leaves(step["input"].value) if isinstance(text, str))
        self.text = SourceText("\n".join([*texts, _USUAL_READS]))

    def prepare(self, run: PipelineRun) -> None:
        if find_spec("grpc") is None or find_spec("crossplane") is None:
            message = "calling a function needs an extra: pip install 'topoplan[functions]'"
            raise UnpredictableError("function", message, self._step["functionRef"].cause())

    def narrowed(self, observed: Object) -> Object | None:
        return None

    def extra_fields(self) -> Object:
        return {}

    def may_branch_on(self, keys: frozenset[str]) -> bool:
        # Snapshots seldom hold connection Secrets, and functions only copy from those.
        return keys != {"ConnectionDetails"}

    def hidden_logic(self, request: Object) -> Json:
        return None  # Any unknown value already makes the answer a guess.

    def explain(self, explanation: Explanation, path: Path) -> Iterator[Cause]:
        sources = list(explanation.inputs(get_at(explanation.body, path), None)) if path else []
        names = ", ".join(name for name, _ in sources) or None
        step = self._step["functionRef"].cause()
        yield replace(step, patch=self._step["step"].value, source=names)
        yield from (cause for _, causes in sources for cause in causes)

    def __call__(self, request: Object) -> Object:
        from diffs.expand.crossplane.functions.grpc_client import GrpcClient

        self._client = self._client or GrpcClient(self._endpoint, self._step["functionRef"].cause())
        return self._client.run(request)
