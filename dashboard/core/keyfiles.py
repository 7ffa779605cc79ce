"""Keys come from the environment, or are generated once into the data directory."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from dashboard.core import environment as env

_MINIMUM_LENGTH = 32


def generate() -> str:
    return secrets.token_urlsafe(48)


def path_of(name: str, data_dir: Path) -> Path:
    return data_dir / "keys" / name.lower()


def load(name: str, data_dir: Path) -> list[str]:
    """Load the newest key, then any older keys that are still accepted."""
    keys = env.words(name) or _read_or_generate(name, path_of(name, data_dir))
    if not keys or any(len(key) < _MINIMUM_LENGTH for key in keys):
        raise env.invalid(name, f"must hold keys of at least {_MINIMUM_LENGTH} characters")
    return keys


def write(path: Path, keys: list[str], *, replace: bool) -> None:
    """Readers see the whole file or none of it, and only its owner can read it."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.touch(mode=0o600)
        with draft.open("w") as file:
            file.writelines(f"{key}\n" for key in keys)
            file.flush()
            os.fsync(file.fileno())
        if replace:
            draft.replace(path)
        else:
            with suppress(FileExistsError):  # Another process was first, and its key stands.
                path.hardlink_to(draft)


def _read_or_generate(name: str, path: Path) -> list[str]:
    try:
        if not path.exists():
            write(path, [generate()], replace=False)
        return path.read_text().split()
    except OSError as error:
        raise env.invalid(name, f"is not set, and {path} failed: {error.strerror}") from None
