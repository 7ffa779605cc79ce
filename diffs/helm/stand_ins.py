"""Define what the redirected functions give in one run of helm."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Final

from diffs.helm.calls import CERTIFICATES, DIGESTS, HAS, LOOKUP, REVISION, TEXTS
from diffs.model.values import UNKNOWN_PATTERN, Json, Object

# A value that SOPS encrypted is as unknown as one that is marked so.
UNKNOWN_INPUT: Final = re.compile(rf"{UNKNOWN_PATTERN.pattern}|ENC\[AES256_GCM,[^\]]*\]")


@dataclass(frozen=True)
class Draw:
    """One outcome of everything that is left to chance. The two draws differ in every character."""

    letter: str
    digit: str
    time: str
    revision: int

    def number(self, *inputs: object) -> str:
        """Make digits, which pass for a number, a name or base64, and depend on the inputs."""
        digest = hashlib.blake2b(repr((self.digit, inputs)).encode(), digest_size=8).hexdigest()
        return f"{self.digit}{int(digest, 16) % 10**7:07}"

    def is_seen_in(self, text: str) -> bool:
        marks = (self.letter * 4, self.digit * 4, self.time[:4])
        return any(mark in text.lower() for mark in marks)


FIRST: Final = Draw("a", "1", "2001-02-03T04:05:06Z", 2)
SECOND: Final = Draw("b", "2", "2112-11-22T21:43:54Z", 3)


@dataclass(frozen=True)
class Answers:
    """What `lookup` finds."""

    # By `Kind/name`. An empty map says that the object does not exist.
    objects: Mapping[str, Object] = field(default_factory=dict)
    # For any other object.
    other: Object = field(default_factory=dict)


def definitions(
    draw: Draw,
    answers: Answers,
    is_upgrade: bool,
    api_versions: Iterable[str],
    embedded: Mapping[str, str],
) -> str:
    """Write the templates that calls.py redirects to. Each gets the list of the arguments."""
    letter = draw.letter
    # These depend on their arguments, so that an edit to a certificate's host is a change.
    digest = f'print "{letter * 8}" (print "{letter}" (toJson .) | sha256sum)'
    replacements = "".join(f" | replace {_text(a)} {_text(b)}" for a, b in sorted(embedded.items()))
    pipelines = {
        **dict.fromkeys(TEXTS, f'repeat (first . | int) "{letter}"'),
        **dict.fromkeys(DIGESTS, digest),
        **dict.fromkeys(CERTIFICATES, f'dict "Cert" ({digest}) "Key" ({digest} | upper) | toJson'),
        "buildCustomCert": 'dict "Cert" (first . | b64dec) "Key" (last . | b64dec) | toJson',
        "randNumeric": f'repeat (first . | int) "{draw.digit}"',
        "randBytes": f'repeat (first . | int) "{letter}" | b64enc',
        "randInt": "first . | int" if draw is FIRST else "sub (last .) 1",
        "htpasswd": f'print (first .) ":" ({digest})',
        "uuidv4": _text("-".join(letter * length for length in (8, 4, 4, 4, 12))),
        "now": _text(draw.time),
        "tpl": f"tpl (first .{replacements}) (last .)",
        REVISION: str(draw.revision if is_upgrade else 1),
        HAS: f'contains (print " " (first .) " ") {_text(" ".join(["", *api_versions, ""]))}',
    }
    bodies = {name: f"{{{{ {pipeline} }}}}" for name, pipeline in pipelines.items()}
    bodies[LOOKUP] = _lookup(answers)
    return "".join(f'{{{{ define "topoplan.{n}" }}}}{b}{{{{ end }}}}\n' for n, b in bodies.items())


def _lookup(answers: Answers) -> str:
    """The arguments are an API version, a kind, a namespace and a name. No name asks for a list."""
    cases = [(f"eq $key {_text(key)}", body) for key, body in answers.objects.items()]
    cases.append(("last .", answers.other))
    cases.append(("true", {"items": [answers.other]} if answers.other else {}))
    branches = (f"if {test} }}}}{{{{ {_text(json.dumps(body))} }}}}{{{{ " for test, body in cases)
    return '{{ $key := print (index . 1) "/" (last .) }}{{ ' + "else ".join(branches) + "end }}"


def _text(text: Json) -> str:
    """Write a string literal of Go."""
    return json.dumps(text, ensure_ascii=False)
