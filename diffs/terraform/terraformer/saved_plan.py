"""A plan together with all that its apply needs."""

import io
import zipfile
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Final

import orjson

from diffs.terraform.terraformer.configuration import Files
from diffs.terraform.terraformer.errors import TerraformerError

_FILES: Final = "files/"


@dataclass(frozen=True, slots=True)
class SavedPlan:
    """`data` is for `apply`, and `json` is from `show -json`. Both hold secrets in clear."""

    data: bytes = field(repr=False)
    json: bytes = field(repr=False)
    has_changes: bool
    log: str


@dataclass(frozen=True, slots=True)
class Bundle:
    """The content of `SavedPlan.data`."""

    workspace: str
    state_digest: str
    destroy: bool
    plan_file: bytes = field(repr=False)
    files: Files = field(repr=False)
    # The provider versions that planning chose. An apply refuses any others.
    provider_lock: bytes = field(repr=False)

    def pack(self) -> bytes:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(
                "about", orjson.dumps([self.workspace, self.state_digest, self.destroy])
            )
            archive.writestr("plan", self.plan_file)
            archive.writestr("providers", self.provider_lock)
            for path, content in self.files.items():
                archive.writestr(_FILES + path, content)
        return buffer.getvalue()

    @classmethod
    def unpack(cls, data: bytes) -> "Bundle":
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                workspace, state_digest, destroy = orjson.loads(archive.read("about"))
                names = (name for name in archive.namelist() if name.startswith(_FILES))
                files = {name.removeprefix(_FILES): archive.read(name) for name in names}
                plan_file, provider_lock = archive.read("plan"), archive.read("providers")
        except (zipfile.BadZipFile, KeyError, ValueError):
            raise TerraformerError("This is not a plan that a Terraformer saved.") from None
        return cls(workspace, state_digest, destroy, plan_file, files, provider_lock)


def state_digest(content: bytes) -> str:
    return sha256(content).hexdigest()
