"""One use of the program: a fresh folder, a clean environment and one time limit."""

import os
import re
import shutil
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final

import platformdirs

from diffs.secrets.find_in_objects import named_secrets
from diffs.terraform.terraformer.configuration import Files, write_files
from diffs.terraform.terraformer.errors import RunError, TerraformerError
from diffs.terraform.terraformer.process import supervise
from diffs.terraform.terraformer.scrubbing import scrub, secrets_in_state, values_in_files
from diffs.terraform.terraformer.store import STATE_KEY, StateKind

PROVIDER_LOCK: Final = ".terraform.lock.hcl"
_SYSTEM_PATH: Final = "/usr/local/bin:/usr/bin:/bin"
_LONGEST_LOG: Final = 1_000_000
_ERROR = re.compile(r"^Error: (.+)", re.MULTILINE)
_HAS_BACKEND = re.compile(r"^Error: .*(Backend|[Cc]loud|HCP).* initialization required", re.M)


def _default_recovery_dir() -> Path:
    data = os.environ.get("TOPOPLAN_DATA_DIR") or platformdirs.user_data_dir("topoplan")
    return Path(data, "terraform-recovery")


@dataclass(frozen=True, slots=True)
class Runtime:
    """The operator's choices. Of this process's environment, a run sees nothing."""

    # A name or path. By default `tofu`, or else `terraform`, from PATH.
    program: str | None = None
    time_limit: float = 3600
    # How long an interrupted run may take to finish what it began, before it is killed.
    grace: float = 60
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
    # With this, providers come from that folder and from nowhere else.
    plugin_dir: Path | None = None
    recovery_dir: Path = field(default_factory=_default_recovery_dir)
    state_kind: StateKind = "Secret"

    def find_program(self) -> str:
        names = [self.program] if self.program else ["tofu", "terraform"]
        found = next(filter(None, map(shutil.which, names)), None)
        if found is None:
            raise TerraformerError(f"Cannot find a program named {' or '.join(names)}.")
        return str(Path(found).absolute())


class Run:
    def __init__(
        self, runtime: Runtime, folder: Path, variables: Mapping[str, str], stop: threading.Event
    ) -> None:
        self._runtime, self._folder, self._stop = runtime, folder, stop
        self._program = runtime.find_program()
        self._deadline = time.monotonic() + runtime.time_limit
        self._log = folder / "log"
        self._secrets = {*variables.values()}
        self._secrets |= {value for _, value in named_secrets(dict(runtime.environment))}
        self._environment = {
            "PATH": _SYSTEM_PATH,
            **runtime.environment,
            "HOME": str(folder),
            "TMPDIR": str(folder),
            "TF_IN_AUTOMATION": "1",
            "TF_INPUT": "0",
            "CHECKPOINT_DISABLE": "1",
            **variables,
        }
        self.module = folder / "module"
        self.plan_file = folder / "plan"

    def prepare(self, files: Files, state: bytes) -> None:
        self.module.mkdir()
        write_files(files, self.module)
        if state:
            (self.module / STATE_KEY).write_bytes(state)
        self._secrets |= {*values_in_files(files), *secrets_in_state(state)}
        plugins = self._runtime.plugin_dir
        # A backend would keep the state somewhere else, so it is never contacted.
        self.execute(
            "init", "-backend=false", *([f"-plugin-dir={plugins.absolute()}"] if plugins else [])
        )

    def read(self, name: str) -> bytes:
        """A file of the module's folder, or nothing if it is missing."""
        try:
            return (self.module / name).read_bytes()
        except FileNotFoundError:
            return b""

    def state(self) -> bytes:
        """The program writes errored.tfstate when it cannot write the usual file."""
        return self.read("errored.tfstate") or self.read(STATE_KEY)

    def show_plan(self) -> bytes:
        output = self._folder / "plan.json"
        self.execute("show", "-json", str(self.plan_file), output=output)
        # Warnings about the CLI configuration come first, on the same stream.
        return output.read_bytes().rstrip().rpartition(b"\n")[2]

    def execute(
        self,
        command: str,
        *arguments: str,
        output: Path | None = None,
        meanwhile: Callable[[], None] = lambda: None,
    ) -> int:
        """The exit status: 0, or 2 from a plan with changes. Any other is a RunError."""

        def keep_going() -> bool:
            meanwhile()
            return not self._stop.is_set() and time.monotonic() < self._deadline

        if not keep_going():
            raise self._stopped(command)
        with self._log.open("ab") as log, (output or self._log).open("ab") as stdout:
            process = subprocess.Popen(
                [self._program, command, "-no-color", *arguments],
                cwd=self.module,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=log,
                start_new_session=True,
            )
        if not supervise(process, keep_going, self._runtime.grace):
            raise self._stopped(command)
        if process.returncode not in ((0, 2) if command == "plan" else (0,)):
            raise self._failed(command, process.returncode)
        return process.returncode

    def log(self) -> str:
        """The end of the output so far, scrubbed."""
        with self._log.open("a+b") as log:
            if log.seek(max(0, log.tell() - _LONGEST_LOG)):
                log.readline()  # Half a line may hold half a secret.
            text = log.read().decode(errors="replace")
        return scrub(text, {*self._secrets, *secrets_in_state(self.state())})

    def _stopped(self, command: str) -> RunError:
        late = f"was stopped at its time limit of {self._runtime.time_limit:g} seconds"
        how = "was interrupted" if self._stop.is_set() else late
        return RunError(f"{Path(self._program).name} {command} {how}.", self.log())

    def _failed(self, command: str, status: int) -> RunError:
        log = self.log()
        if _HAS_BACKEND.search(log):
            return RunError("Remove the backend or cloud block: the cluster keeps the state.", log)
        causes = "; ".join(dict.fromkeys(_ERROR.findall(log))) or f"exit status {status}"
        return RunError(f"{Path(self._program).name} {command} failed: {causes}", log)
