"""Call a function twice with made-up values in place of the unknown ones, and compare."""

import re
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from typing import Final

import orjson

from diffs.expand.crossplane.functions.opaque.source_text import SourceText
from diffs.gotemplate.unknown import MARKER, PATTERN, is_unknown, tagged
from diffs.model.values import RANDOM_SUFFIX, Json, Object, as_map, canonical

# Comes before a marker whose made-up value must be base64.
_BASE64: Final = "base64:"
_UNKNOWN: Final = re.compile(f"({PATTERN.pattern})")
_OTHER_SUFFIX: Final = "qz7wk"
_OTHER_DIGITS: Final = str.maketrans("0123456789", "5678901234")
_READY: Final = [
    {"type": "Ready", "status": "True", "reason": "Available"},
    {"type": "Synced", "status": "True", "reason": "ReconcileSuccess"},
]


def with_fields(request: Object, text: SourceText | None) -> Object:
    """Give each wholly unknown map the fields that the source reads. Without a source, none."""

    def filled(marker: str, key: str) -> Object:
        found: Object = _filled(text.shape_below(key), marker) if text else {}
        return found

    def entry(given: Object) -> Object:
        body, details = given["resource"], given.get("connectionDetails")
        if is_unknown(status := body.get("status")):
            body = body | {"status": filled(status, "status") | {"conditions": _READY}}
        if body.get("kind") == "Secret" and as_map(body.get("data")):
            body = body | {"data": _encoded(body["data"])}
        if is_unknown(details):
            details = filled(str(details), "ConnectionDetails")
        return (
            given
            | {"resource": body}
            | ({"connectionDetails": _encoded(details)} if details else {})
        )

    def state(given: Object) -> Object:
        resources = {name: entry(one) for name, one in given.get("resources", {}).items()}
        composite = {"resource": {}} | given.get("composite", {})
        return {"composite": entry(composite), "resources": resources}

    return request | {"observed": state(request["observed"]), "desired": state(request["desired"])}


def _filled(shape: Json, marker: str, path: str = "") -> Json:
    if isinstance(shape, dict):
        return {key: _filled(child, marker, f"{path}.{key}") for key, child in shape.items()}
    return [_filled(shape[0], marker, path)] if shape else tagged(marker, path)


def _encoded(data: Object) -> Object:
    return {key: _BASE64 + value if is_unknown(value) else value for key, value in data.items()}


class Draw:
    """One set of made-up values. They depend only on the markers, so both sides get the same."""

    def __init__(self, is_second: bool, generated_names: tuple[str, ...]) -> None:
        self._is_second, self._names = is_second, generated_names if is_second else ()
        self._back: dict[str, str] = {_OTHER_SUFFIX: RANDOM_SUFFIX} if self._names else {}

    def fill_in(self, text: str) -> str:
        for name in self._names:
            text = text.replace(name, name.replace(RANDOM_SUFFIX, _OTHER_SUFFIX))
        pieces = _UNKNOWN.split(text)
        for index in range(1, len(pieces), 2):
            before = pieces[index - 1]
            pieces[index - 1] = before.removesuffix(_BASE64)
            pieces[index] = self._made_up(pieces[index], before)
        return "".join(pieces)

    def restore(self, text: str) -> str:
        for value in sorted(self._back, key=len, reverse=True):
            text = text.replace(value, self._back[value])
        return text

    def restore_in(self, value: Json) -> Json:
        if isinstance(value, dict):
            return {self.restore(key): self.restore_in(child) for key, child in value.items()}
        if isinstance(value, list):
            return list(map(self.restore_in, value))
        return self.restore(value) if isinstance(value, str) else value

    def _made_up(self, marker: str, before: str) -> str:
        """Give a uid and an ARN their usual forms, since programs split those."""
        tag = marker.removeprefix(MARKER).strip(" )") or "0"
        value = f"1{int(tag, 16) % 10**11:011d}"
        # Every digit differs, and so does the length.
        value = f"{value}0".translate(_OTHER_DIGITS) if self._is_second else value
        if before.endswith(_BASE64):
            self._back[value] = tagged(marker, "decoded")
            value = b64encode(value.encode()).decode()
        elif before.endswith('"uid":"'):
            value = "-".join((value[:8], value[:4], value[4:8], value[8:12], value[:12]))
            value = value[:-1] + "af"[self._is_second]  # A change of case must show.
        elif before.endswith(('arn":"', 'Arn":"')):
            value = (
                f"arn:{value[:3]}:{value[3:6]}:{value[6:9]}:{value[::-1]}:{value[9:]}/{value[1:]}"
            )
        self._back[value] = marker
        return value


def call_twice(
    call: Callable[[str], str], request: Object, generated_names: tuple[str, ...]
) -> tuple[Object, bool]:
    """Give the response with markers, and whether its very shape depends on an unknown value."""
    text = canonical(request).decode()
    if MARKER not in text and not any(name in text for name in generated_names):
        return orjson.loads(call(text)), False
    draws = Draw(False, generated_names), Draw(True, generated_names)
    first, second = (call(draw.fill_in(text)) for draw in draws)
    if (restored := draws[0].restore(first)) == draws[1].restore(second):
        with suppress(ValueError):  # A made-up value has become a number.
            return orjson.loads(restored), False
    reshaped: list[bool] = []
    one, other = draws[0].restore_in(orjson.loads(first)), draws[1].restore_in(orjson.loads(second))
    return _merged(one, other, reshaped), bool(reshaped)


def _merged(first: Json, second: Json, reshaped: list[bool]) -> Json:
    if first == second:
        return first
    if isinstance(first, dict) and isinstance(second, dict):
        reshaped += [True] * (first.keys() != second.keys())
        return {
            key: _merged(value, second[key], reshaped) if key in second else value
            for key, value in first.items()
        }
    if isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        return [_merged(one, other, reshaped) for one, other in zip(first, second, strict=True)]
    return tagged(canonical([first, second]))
