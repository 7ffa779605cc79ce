"""The Terraformer: Gardener's interface, plus saved plans."""

import os
import socket
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self, TypeAlias

from diffs.model.errors import InputError
from diffs.terraform.terraformer.configuration import Files
from diffs.terraform.terraformer.errors import (
    StalePlanError,
    StateNotFoundError,
    StateNotSavedError,
    TerraformerError,
    VariablesNotFoundError,
)
from diffs.terraform.terraformer.keeper import StateKeeper
from diffs.terraform.terraformer.process import signals_deferred
from diffs.terraform.terraformer.run import PROVIDER_LOCK, Run, Runtime
from diffs.terraform.terraformer.saved_plan import Bundle, SavedPlan, state_digest
from diffs.terraform.terraformer.scrubbing import secrets_in_state
from diffs.terraform.terraformer.state import Output, outputs_in, parse_state
from diffs.terraform.terraformer.store import ObjectStore, StoredState, Workspace

# Stores a workspace's configuration and variables, and an empty state if there is none.
Initializer: TypeAlias = Callable[[Workspace], None]


def default_initializer(main: str, variables: str, tfvars: str | bytes) -> Initializer:
    files = {
        "main.tf": main.encode(),
        "variables.tf": variables.encode(),
        "terraform.tfvars": tfvars.encode() if isinstance(tfvars, str) else tfvars,
    }

    def initialize(workspace: Workspace) -> None:
        workspace.write_files(files)
        workspace.ensure_state()

    return initialize


class Terraformer:
    """One workspace. Planning or applying runs its configuration as code."""

    def __init__(
        self, store: ObjectStore, purpose: str, namespace: str, name: str, runtime: Runtime
    ) -> None:
        self._workspace = Workspace(store, purpose, namespace, name, runtime.state_kind)
        self._runtime = runtime
        self._variables: Mapping[str, str] = {}
        self._initialized = False
        self._stop = threading.Event()

    def set_variables_environment(self, variables: Mapping[str, str]) -> Self:
        """Replace the variables that each run gets but the cluster does not keep."""
        for name, value in variables.items():
            if not name.startswith("TF_VAR_") or "=" in name or "\0" in name + value:
                raise InputError(f"{name.partition('=')[0]!r} is not a valid TF_VAR_ variable")
        self._variables = dict(variables)
        return self

    def initialize_with(self, initializer: Initializer) -> Self:
        with self._locked("initialize"):
            initializer(self._workspace)
        self._initialized = True
        return self

    def config_exists(self) -> bool:
        """Whether the configuration, the variables and the state all exist."""
        return all(self._workspace.parts_present())

    def plan(self, files: Files | None = None, destroy: bool = False) -> SavedPlan:
        """Plan the stored configuration, or `files` in its place. Nothing is stored."""
        self._workspace.check_unlocked()
        state = self._workspace.read_state().content
        files = self._workspace.read_files() if files is None else files
        if not files and not destroy:
            raise TerraformerError(f"{self._workspace.label} has no configuration to plan.")
        with self._new_run() as run:
            run.prepare(files, state)
            arguments = ["-detailed-exitcode", f"-out={run.plan_file}"]
            status = run.execute("plan", *arguments, *(["-destroy"] if destroy else []))
            bundle = Bundle(
                self._workspace.label,
                state_digest(state),
                destroy,
                run.plan_file.read_bytes(),
                files,
                run.read(PROVIDER_LOCK),
            )
            return SavedPlan(bundle.pack(), run.show_plan(), status == 2, run.log())

    def apply(
        self, saved_plan: bytes | None = None, starting: Callable[[], None] = lambda: None
    ) -> str:
        """Apply a `SavedPlan.data`, or else the stored configuration. Returns the scrubbed log.

        `starting` is called just before the first change. If it raises, none is made.
        """
        if saved_plan is not None:
            return self._apply_saved(Bundle.unpack(saved_plan), starting)
        if not self._initialized:
            raise TerraformerError("Call initialize_with before apply, or pass a saved plan.")
        with self._new_run() as run, self._locked("apply", run):
            present = self._workspace.parts_present()
            if not any(present):
                return ""
            if not all(present):
                label = self._workspace.label
                raise TerraformerError(f"{label} lacks its configuration, variables or state.")
            state = self._workspace.read_state()
            run.prepare(self._workspace.read_files(), state.content)
            starting()
            return self._change(run, state, "apply", "-auto-approve")

    def destroy(self) -> str:
        """Destroy what the state holds, then delete the workspace's objects."""
        log = ""
        with self._new_run() as run, self._locked("destroy", run):
            state = self._workspace.read_state()
            if state.content:
                run.prepare(self._workspace.read_files(), state.content)
                log = self._change(run, state, "destroy", "-auto-approve")
            self._workspace.delete()
        return log

    def outputs(self) -> dict[str, Output]:
        state = self._workspace.read_state()
        if not state.exists:
            raise StateNotFoundError(f"{self._workspace.label} has no state.")
        return outputs_in(state.content)

    def secrets(self) -> set[str]:
        """The values that the state marks or names as secret. An output may copy one unmarked."""
        return set(secrets_in_state(self._workspace.read_state().content))

    def get_state_output_variables(self, *names: str) -> dict[str, str]:
        """All of the named outputs or none, sensitive ones in clear. Only strings are not JSON."""
        outputs = self.outputs()
        if missing := set(names) - outputs.keys():
            raise VariablesNotFoundError(missing)
        return {name: outputs[name].text for name in names}

    def interrupt(self) -> None:
        """From another thread: stop the run in progress. It saves its state, then raises."""
        self._stop.set()

    def force_unlock(self, recovered_state: bytes | None = None) -> None:
        """Release the lock of a run that is over, after storing the state that it left behind."""
        if recovered_state is not None:
            if parse_state(recovered_state) is None:
                raise InputError("the recovered state is not a whole state file")
            self._workspace.write_state(self._workspace.read_state(), recovered_state)
        self._workspace.unlock()

    def _apply_saved(self, bundle: Bundle, starting: Callable[[], None]) -> str:
        workspace = self._workspace
        if bundle.workspace != workspace.label:
            raise TerraformerError(f"This plan is for {bundle.workspace}, not {workspace.label}.")
        with self._new_run() as run, self._locked("apply", run):
            state = workspace.read_state()
            if state_digest(state.content) != bundle.state_digest:
                raise StalePlanError(f"The state of {workspace.label} has changed; plan again.")
            pinned = {PROVIDER_LOCK: bundle.provider_lock} if bundle.provider_lock else {}
            run.prepare({**bundle.files, **pinned}, state.content)
            run.plan_file.write_bytes(bundle.plan_file)
            starting()
            # First, so that a half-finished apply can be destroyed.
            workspace.write_files(bundle.files)
            log = self._change(run, state, "apply", str(run.plan_file))
            if bundle.destroy:
                workspace.delete()
            return log

    def _change(self, run: Run, state: StoredState, command: str, argument: str) -> str:
        # Finds out that the state cannot be written while that still costs nothing.
        state = self._workspace.write_state(state, state.content)
        keeper = StateKeeper(self._workspace, state, run)
        try:
            run.execute(command, argument, meanwhile=keeper.checkpoint)
        finally:
            keeper.finish(self._runtime.recovery_dir)
        return run.log()

    @contextmanager
    def _new_run(self) -> Iterator[Run]:
        self._stop.clear()
        with signals_deferred(self.interrupt), TemporaryDirectory(prefix="topoplan-") as folder:
            yield Run(self._runtime, Path(folder), self._variables, self._stop)

    @contextmanager
    def _locked(self, purpose: str, run: Run | None = None) -> Iterator[None]:
        place = f" in {run.module}" if run else ""
        holder = f"{purpose} (process {os.getpid()} on {socket.gethostname()}{place})"
        lease = self._workspace.lock(holder)
        try:
            yield
        except StateNotSavedError:
            raise
        except BaseException:
            self._workspace.unlock(lease)
            raise
        self._workspace.unlock(lease)
