"""What is read from a state file."""

from dataclasses import dataclass, field

import orjson

from diffs.model.values import Json, Object, as_list, as_map, dig
from diffs.terraform.terraformer.errors import TerraformerError


@dataclass(frozen=True, slots=True)
class Output:
    value: Json = field(repr=False)
    sensitive: bool

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else orjson.dumps(self.value).decode()


def parse_state(content: bytes) -> Object | None:
    """None for anything but a whole state, such as a file that is half written."""
    try:
        state = orjson.loads(content)
    except orjson.JSONDecodeError:
        return None
    return state if isinstance(state, dict) else None


def outputs_in(content: bytes) -> dict[str, Output]:
    if not content:
        return {}
    state = parse_state(content)
    if state is None:
        raise TerraformerError("The stored state is not valid JSON.")
    if state.get("version") not in (2, 3, 4):
        raise TerraformerError("The stored state is encrypted, or not of version 2, 3 or 4.")
    root = state if state["version"] == 4 else next(iter(as_list(state.get("modules"))), None)
    return {
        name: Output(dig(output, "value"), bool(dig(output, "sensitive")))
        for name, output in as_map(dig(root, "outputs")).items()
    }


def is_ahead(content: bytes, other: bytes) -> bool:
    """Whether a state has a history that the other does not continue."""
    first, second = parse_state(content) or {}, parse_state(other) or {}
    if first.get("lineage") != second.get("lineage"):
        return True
    serials = first.get("serial"), second.get("serial")
    return isinstance(serials[0], int) and isinstance(serials[1], int) and serials[0] > serials[1]
