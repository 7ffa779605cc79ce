"""Find the objects in a Crossplane package file, which is a container image saved as a tar."""

from collections.abc import Mapping
from typing import Final

import orjson

from diffs.load.archives.unpacker import Unpacker
from diffs.model.errors import InputError
from diffs.model.limits import Limits
from diffs.model.values import as_list, dig

# The one file of a package that Crossplane reads.
STREAM: Final = "package.yaml"


def read_package(data: bytes, name: str, limits: Limits) -> bytes:
    unpacker = Unpacker(limits)
    unpacker.unpack(data, name)
    return package_files(unpacker.files, name, limits)[STREAM]


def package_files(image: Mapping[str, bytes], name: str, limits: Limits) -> dict[str, bytes]:
    """Give STREAM from the topmost layer that has it. `image` is the unpacked package file."""
    try:
        manifests = as_list(orjson.loads(image.get("manifest.json", b"")))
    except ValueError:
        manifests = []
    layers = [layer for manifest in manifests[:1] for layer in as_list(dig(manifest, "Layers"))]
    for layer in reversed(list(dict.fromkeys(map(str, layers)))):
        unpacker = Unpacker(limits)
        unpacker.unpack(image.get(layer, b""), name)
        if STREAM in unpacker.files:
            return {STREAM: unpacker.files[STREAM]}
    raise InputError(f"this is not a Crossplane package, as no layer holds {STREAM}", name)
