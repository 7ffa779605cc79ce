"""Carries a run's state into the cluster: as it changes, and once more at the end."""

import logging
import os
import time
from contextlib import suppress
from pathlib import Path
from tempfile import mkstemp
from typing import Final

from diffs.model.errors import TopoplanError
from diffs.terraform.terraformer.errors import StateNotSavedError
from diffs.terraform.terraformer.run import Run
from diffs.terraform.terraformer.state import parse_state
from diffs.terraform.terraformer.store import StoredState, Workspace

_CHECKPOINT_SECONDS: Final = 1
_PAUSES: Final = (0, 0.5, 2)

logger = logging.getLogger(__name__)


class StateKeeper:
    def __init__(self, workspace: Workspace, stored: StoredState, run: Run) -> None:
        self._workspace, self._stored, self._run = workspace, stored, run
        self._next_checkpoint = 0.0

    def checkpoint(self) -> None:
        """A failure here is not the end: `finish` tries again."""
        if time.monotonic() >= self._next_checkpoint:
            with suppress(TopoplanError):
                self._save(self._run.state())
            self._next_checkpoint = time.monotonic() + _CHECKPOINT_SECONDS

    def finish(self, recovery_dir: Path) -> None:
        content = self._run.state()
        for pause in _PAUSES:
            time.sleep(pause)
            try:
                return self._save(content)
            except TopoplanError as error:
                cause = str(error).rstrip(".")
        file = self._keep_copy(content, recovery_dir)
        message = (
            f"The state of {self._workspace.label} could not be saved ({cause}). It is in {file},"
            " and the workspace stays locked until you restore it."
        )
        logger.error(message)  # A signal may end the process before anyone sees the exception.
        raise StateNotSavedError(message, file)

    def _save(self, content: bytes) -> None:
        if content == self._stored.content:
            return
        if parse_state(content) is None:
            raise TopoplanError("the program left it incomplete")
        self._stored = self._workspace.write_state(self._stored, content)

    def _keep_copy(self, content: bytes, folder: Path) -> Path:
        prefix = f"{self._workspace.namespace}.{self._workspace.state_name}."
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            descriptor, name = mkstemp(".tfstate", prefix, folder)
        except OSError:
            descriptor, name = mkstemp(".tfstate", prefix)
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        return Path(name)
