"""Keep results on disk between runs, in the user's cache folder."""

import hashlib
import os
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Final

import platformdirs
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

_NONCE_BYTES: Final = 12
_KEPT_SECONDS: Final = 14 * 24 * 3600


def cache_folder() -> Path:
    return Path(os.environ.get("TOPOPLAN_CACHE_DIR") or platformdirs.user_cache_dir("topoplan"))


def cached(inputs: bytes, compute: Callable[[], bytes]) -> bytes:
    """Give what `compute` gave for the same inputs before, or else run it.

    A result may hold secrets, so it is encrypted with a key made from the inputs: only someone who
    could compute the result can read it. A cache that is damaged or cannot be written is a miss.
    """
    key = hashlib.sha256(inputs).digest()
    cipher, folder = AESGCM(key), cache_folder() / "renders"
    file = folder / hashlib.sha256(key).hexdigest()
    with suppress(OSError, InvalidTag, ValueError):
        stored = file.read_bytes()
        return zlib.decompress(cipher.decrypt(stored[:_NONCE_BYTES], stored[_NONCE_BYTES:], None))
    result, nonce = compute(), os.urandom(_NONCE_BYTES)
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=folder, delete=False) as partial:
            partial.write(nonce + cipher.encrypt(nonce, zlib.compress(result, 1), None))
        Path(partial.name).replace(file)
        _remove_old_entries(folder)
    return result


@cache  # Once for each process.
def _remove_old_entries(folder: Path) -> None:
    for file in folder.iterdir():
        if file.stat().st_mtime < time.time() - _KEPT_SECONDS:
            file.unlink()
