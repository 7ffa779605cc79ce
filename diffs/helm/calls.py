"""Redirect the template functions whose result does not follow from the chart and its values.

In helm's private copy, `randAlphaNum 8` becomes `list 8 | include "topoplan.randAlphaNum"`. Each
run defines those templates anew (see stand_ins.py), so its output is repeatable, and two runs
differ exactly where such a result went. No line is added, so helm's line numbers stay right.
"""

import re
from collections.abc import Iterable
from typing import Final

TEXTS: Final = ("randAlphaNum", "randAlpha", "randAscii")
DIGESTS: Final = ("genPrivateKey", "bcrypt", "encryptAES", "shuffle", "ago")
CERTIFICATES: Final = tuple(
    f"gen{kind}{key}" for kind in ("CA", "SelfSignedCert", "SignedCert") for key in ("", "WithKey")
)
LOOKUP: Final = "lookup"
REVISION: Final = "Release.Revision"
HAS: Final = "APIVersions.Has"
# By function: what turns the text that `include` gives back into the function's type.
RANDOM: Final = {
    **dict.fromkeys((*TEXTS, *DIGESTS, "randNumeric", "randBytes", "htpasswd", "uuidv4"), ""),
    **dict.fromkeys(CERTIFICATES, " | fromJson"),
    "randInt": " | atoi",
    "now": ' | toDate "2006-01-02T15:04:05Z07:00"',
}
CONVERSIONS: Final = RANDOM | {
    LOOKUP: " | fromJson",
    REVISION: " | atoi",
    HAS: ' | eq "true"',
    # It must accept the certificates' stand-ins, and stand in for what `genSignedCert` takes.
    "buildCustomCert": " | fromJson",
    "tpl": "",
    "keys": "",
}
_WITHOUT_ARGUMENTS: Final = frozenset({"uuidv4", "now", REVISION})
# Every closing mark is optional, so that no input makes the search go back.
_LITERAL = r"""/\*(?:(?!\*/).)*+|"(?:\\.|[^"\\\n])*+"?|`[^`]*+`?|'(?:\\.|[^'\\\n])*+'?"""
_ACTION = re.compile(rf"\{{\{{(?:{_LITERAL}|[^\"`'/}}]++|/|\}}(?!\}}))*+(?:\}}\}})?", re.DOTALL)
_TOKEN = re.compile(rf"{_LITERAL}|[\w.$]++|[()|]|\s-\}}\}}|\}}\}}", re.DOTALL)


class Calls:
    """Rewrites calls to some functions, and remembers which of the functions it has met."""

    def __init__(self, functions: Iterable[str]) -> None:
        self._functions = frozenset(functions)
        self._mention = re.compile("|".join(map(re.escape, self._functions)))
        self.met: set[str] = set()

    def rewrite(self, template: str) -> str:
        if not self._mention.search(template):
            return template
        return _ACTION.sub(lambda action: self._action(action[0]), template)

    def actions_in(self, text: str) -> dict[str, str]:
        """Map the actions of a value or file, which `tpl` may run, to their rewritten forms."""
        actions = _ACTION.findall(text) if "{{" in text and self._mention.search(text) else ()
        return {action: new for action in actions if (new := self._action(action)) != action}

    def _action(self, action: str) -> str:
        if not self._mention.search(action):
            return action
        # For each open parenthesis: what to add where its current command ends.
        endings = [""]

        def rewritten(token: re.Match[str]) -> str:
            text = token[0]
            if text == "(":
                endings.append("")
            elif text in (")", "|") or (text.endswith("}}") and token.end() == len(action)):
                ending, endings[-1] = endings[-1], ""
                if text == ")" and endings[1:]:
                    endings.pop()
                return ending + text
            elif action[token.start() - 1] != ")" and (name := self._function(text)):
                self.met.add(name)
                call = f'include "topoplan.{name}"'
                if name in _WITHOUT_ARGUMENTS:
                    return f"({call} .{CONVERSIONS[name]}){text.partition(name)[2]}"
                # Sprig lists a map's keys in random order.
                endings[-1] = " | sortAlpha" if name == "keys" else f" | {call}{CONVERSIONS[name]}"
                return text if name == "keys" else "list"
            return text

        return _TOKEN.sub(rewritten, action)

    def _function(self, token: str) -> str | None:
        steps = token.split(".")
        is_field = token.startswith((".", "$")) and steps[-3:-2] != ["Values"]
        name = ".".join(steps[-2:]) if is_field else steps[0]
        return name if name in self._functions and (is_field or name in (token, "now")) else None
