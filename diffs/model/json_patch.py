"""RFC 6902 JSON patches. Messages name paths, never values."""

import re

from diffs.model.errors import TopoplanError
from diffs.model.paths import Path, Step
from diffs.model.values import Json, clone, same

_INDEX = re.compile(r"-?[0-9]{1,18}\Z")


class JsonPatchError(TopoplanError):
    pass


def apply_operation(document: Json, operation: Json, lenient: bool = False) -> Path:
    """Apply one operation in place, and return the path that it touched.

    `lenient` is how kubectl and kustomize behave: `replace` adds a missing key, and a negative
    index counts from the end.
    """
    if not isinstance(operation, dict):
        raise JsonPatchError("an operation must be a map with op and path")
    op, target = operation.get("op"), operation.get("path")
    if op in ("add", "replace", "test") and "value" not in operation and not lenient:
        raise JsonPatchError(f"{op} {target}: the operation has no value")
    value = clone(operation.get("value"))
    if op in ("move", "copy"):
        source = _Slot(document, operation.get("from"), lenient)
        if op == "move" and str(target).startswith(source.text + "/"):
            raise JsonPatchError(f"{source.text} cannot be moved into itself")
        value = source.remove() if op == "move" else clone(source.get())
    slot = _Slot(document, target, lenient)
    if op in ("add", "move", "copy"):
        slot.add(value)
    elif op == "replace":
        slot.replace(value)
    elif op == "remove":
        slot.remove()
    elif op == "test":
        slot.test(value)
    else:
        raise JsonPatchError(f"unknown operation {op!r}")
    return (*slot.parent_path, slot.step)


class _Slot:
    """The place that a JSON pointer names. The parent exists, but the value may not."""

    def __init__(self, document: Json, text: Json, lenient: bool) -> None:
        if not isinstance(text, str) or not text.startswith("/"):
            raise JsonPatchError(f"a path must start with a slash, not {text!r}")
        self.text, self._lenient = text, lenient
        *parents, self._token = (
            token.replace("~1", "/").replace("~0", "~") for token in text.split("/")[1:]
        )
        self.parent: Json = document
        self.parent_path: Path = ()
        for token in parents:
            step = self._existing(token)
            self.parent, self.parent_path = self.parent[step], (*self.parent_path, step)
        self.step: Step = self._token

    def _index(self, token: str, size: int) -> int:
        if (
            _INDEX.match(token)
            and (self._lenient or token[0] != "-")
            and -size <= int(token) < size
        ):
            return int(token) % size
        raise JsonPatchError(f"{self.text}: the list has no position {token}")

    def _existing(self, token: str) -> str | int:
        if isinstance(self.parent, list):
            return self._index(token, len(self.parent))
        if isinstance(self.parent, dict) and token in self.parent:
            return token
        raise JsonPatchError(f"{self.text}: {token} does not exist")

    def get(self) -> Json:
        self.step = self._existing(self._token)
        return self.parent[self.step]

    def remove(self) -> Json:
        value = self.get()
        del self.parent[self.step]
        return value

    def add(self, value: Json) -> None:
        if isinstance(self.parent, dict):
            self.parent[self._token] = value
        elif isinstance(self.parent, list):
            size = len(self.parent)
            self.step = size if self._token == "-" else self._index(self._token, size + 1)
            self.parent.insert(self.step, value)
        else:
            raise JsonPatchError(f"{self.text}: the parent is not a map or a list")

    def _excused(self) -> bool:
        return self._lenient and isinstance(self.parent, dict) and self._token not in self.parent

    def replace(self, value: Json) -> None:
        if not self._excused():
            self.get()
        self.parent[self.step] = value

    def test(self, value: Json) -> None:
        if not same(None if self._excused() else self.get(), value):
            raise JsonPatchError(f"{self.text}: the test failed")
