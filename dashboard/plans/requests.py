"""What a user asks to have planned."""

import hmac
from dataclasses import asdict, dataclass, field
from typing import Final, Literal, TypeAlias, get_args

import orjson

from dashboard.core.crypto import derive_key
from dashboard.core.errors import InvalidError
from dashboard.core.uploads import Files

Strategy: TypeAlias = Literal["auto", "two-way", "server-side"]
SIDES: Final = ("desired", "base", "current")

_LONGEST = {"namespace": 63, "field_manager": 128}


@dataclass(frozen=True)
class Options:
    """The options of `topoplan plan`."""

    namespace: str = "default"
    strategy: str = "auto"
    field_manager: str = ""
    force_conflicts: bool = False
    # The folders or files to read in each upload. With none, it is read as a whole; a base
    # without roots of its own uses those of the desired side that it has.
    roots: list[str] = field(default_factory=list)
    base_roots: list[str] = field(default_factory=list)
    # Rules in the format of `--ignore`. A plan with a target takes that target's instead.
    ignore: str = ""

    def check(self) -> None:
        if self.strategy not in get_args(Strategy):
            choices = ", ".join(get_args(Strategy))
            raise InvalidError(f"The strategy must be one of {choices}.", field="strategy")
        for name, longest in _LONGEST.items():
            value = getattr(self, name)
            if len(value) > longest or not value.isprintable():
                what = name.replace("_", " ")
                message = f"The {what} must be at most {longest} printable characters."
                raise InvalidError(message, field=name)


@dataclass(frozen=True)
class PlanRequest:
    desired: Files = field(repr=False)
    base: Files = field(default_factory=list, repr=False)
    current: Files = field(default_factory=list, repr=False)
    title: str = ""
    ticket: str = ""
    target: str = ""
    supersedes: int | None = None
    # Whether to compare with the target's cluster or snapshot. None: yes, unless `current` is given.
    live: bool | None = None
    options: Options = field(default_factory=Options)

    @property
    def uploads(self) -> dict[str, Files]:
        return {side: getattr(self, side) for side in SIDES if getattr(self, side)}

    def digest(self) -> str:
        """Keyed, so that it cannot confirm a guess at a secret in the files."""
        key = derive_key("requests")
        files = {
            side: [(ascii(name), hmac.digest(key, data, "sha256").hex()) for name, data in files]
            for side, files in self.uploads.items()
        }
        facts = [self.title, self.ticket, self.target, str(self.supersedes), self.live]
        return hmac.digest(key, orjson.dumps([files, facts, asdict(self.options)]), "sha256").hex()
