"""Blank the secrets in a text: copies of known values, and whatever `find_in_text` finds."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Final

import orjson

from diffs.assess.redaction.copies import Copies
from diffs.model.values import SENSITIVE, Json
from diffs.secrets.find_in_text import find_in_text
from diffs.secrets.syntax.spans import Span, merged
from diffs.secrets.syntax.token_shapes import token_shapes
from diffs.secrets.syntax.urls import in_urls
from diffs.secrets.values import is_name

_NUMBER = re.compile(r"\d{6,}")
_QUOTED = re.compile(r'"([^"]{1,11})"')
_ORDINARY_WORD: Final = re.compile(r"[a-z]{1,11}")


class Scrubber:
    def __init__(self, secrets: Iterable[str], public: Collection[str] = ()) -> None:
        """`public` are names that the plan shows anyway: hiding one would only confirm a guess."""
        self._given = set(secrets) - {"", SENSITIVE}
        self._public = public
        self._copies = Copies(self._given, public)
        self._clean: set[str] = set()
        self._texts: dict[tuple[str, bool], str] = {}
        self._names: dict[str, str] = {}
        self._blanked_names: Counter[str] = Counter()

    def text(self, text: str, structural: bool = False) -> str:
        """Blank a value. A `structural` value, such as a label, keeps its ordinary words."""
        if (text, structural) not in self._texts:
            self._texts[text, structural] = _blank(text, self._spans(text, structural))
        return self._texts[text, structural]

    def message(self, text: str) -> str:
        """Blank a message, including the short secrets that it puts in quotes."""

        def unless_secret(quoted: re.Match[str]) -> str:
            is_secret = quoted[1] in self._given and quoted[1] not in self._public
            return f'"{SENSITIVE}"' if is_secret else quoted[0]

        return _QUOTED.sub(unless_secret, self.text(text))

    def name(self, text: str) -> str:
        """Blank an address or a file name. Words stay, and names that differ still differ."""
        if text not in self._names:
            shown = _blank(text, self._spans_in_name(text))
            if shown != text:
                self._blanked_names[shown] += 1
                count = self._blanked_names[shown]
                shown += f" ({count})" if count > 1 else ""
            self._names[text] = shown
        return self._names[text]

    def are_clean_names(self, names: Collection[str]) -> bool:
        """Check many names in one pass, and spare `name` the check of each if all are clean."""
        if self._spans_in_name("\n".join(names)):
            return False
        self._names.update((name, name) for name in names)
        return True

    def hidden_in(self, text: str) -> list[str]:
        """List what `text` takes out, in order."""
        return [text[start:end] for start, end in self._spans(text, False)]

    def is_secret_number(self, value: Json) -> bool:
        numbers = self._copies.numbers
        return bool(numbers) and type(value) is int and str(value) in numbers

    def is_surely_clean(self, value: Json) -> bool:
        """Tell whether nothing in `value` needs scrubbing, far faster than a walk would."""
        dumped = orjson.dumps(value).decode()
        if SENSITIVE in dumped:
            return False
        numbers = self._copies.numbers
        if numbers and not numbers.isdisjoint(_NUMBER.findall(dumped)):
            return False
        # Without escaped quotes, every other piece between quotes is a key or a string.
        plain = dumped.replace("\\\\", "\\u005c").replace('\\"', "\\u0022")
        unseen = set(plain.split('"')[1::2]) - self._clean
        texts = (orjson.loads(f'"{text}"') if "\\" in text else text for text in unseen)
        if any(self._copies.find(text) or find_in_text(text) for text in texts):
            return False
        self._clean |= unseen
        return True

    def _spans(self, text: str, structural: bool) -> tuple[Span, ...]:
        copies = self._copies.find(text)
        if structural:
            copies = [span for span in copies if not _ORDINARY_WORD.fullmatch(text, *span)]
        return merged([*copies, *find_in_text(text)])

    def _spans_in_name(self, text: str) -> tuple[Span, ...]:
        copies = (s for s in self._copies.find_verbatim(text) if not is_name(text[slice(*s)]))
        return merged([*copies, *in_urls(text), *token_shapes(text)])


def _blank(text: str, spans: Iterable[Span]) -> str:
    pieces, done = [], 0
    for start, end in spans:
        pieces += [text[done:start], SENSITIVE]
        done = end
    return "".join([*pieces, text[done:]])
