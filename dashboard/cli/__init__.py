"""The `topoplan` command. Each subcommand is a module, imported only when it is used."""

import gc
import os
import sys
from importlib import import_module
from typing import Final, NoReturn

import click

from dashboard.gc_tuning import collection_paused
from diffs.model.errors import TopoplanError
from diffs.report.terminal import printable

NO_PLAN: Final = 2
_INTERRUPTED: Final = 130
_COMMANDS: Final = (
    "plan",
    "render",
    "snapshot",
    "submit",
    "gate",
    "serve",
    "token",
    "login-link",
    "audit",
    "web",
    "worker",
    "scheduler",
    "migrate",
    "backup",
    "keys",
)


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        with collection_paused():
            module = import_module(f"{__name__}.{cmd_name.replace('-', '_')}")
            gc.freeze()  # What was imported stays, so the collector need never look at it.
        command: click.Command = module.command
        return command


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="topoplan")
def topoplan() -> None:
    """Preview, review and approve changes to Kubernetes topologies."""


def main() -> NoReturn:
    """Status 1 means "changes", so no failure may end with it, as Python's and click's would."""
    try:
        with topoplan.make_context("topoplan", sys.argv[1:]) as context:
            topoplan.invoke(context)
    except click.exceptions.Exit as done:
        sys.exit(done.exit_code)
    except click.ClickException as error:
        error.show()
        sys.exit(NO_PLAN)
    except (KeyboardInterrupt, click.Abort):
        sys.exit(_INTERRUPTED)
    except TopoplanError as error:
        _fail(str(error))
    except Exception as error:
        _fail(_describe_crash(error))
    sys.exit(0)


def _fail(message: str) -> NoReturn:
    click.echo(f"topoplan: {printable(message)}", err=True)
    sys.exit(NO_PLAN)


def _describe_crash(error: Exception) -> str:
    """An exception's own text can hold a secret, so it is shown only on request."""
    import traceback

    if os.environ.get("TOPOPLAN_DEBUG", "").lower() in ("1", "true", "yes"):
        traceback.print_exception(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"internal error: {type(error).__name__} in {frame.name}, line {frame.lineno}. "
        "TOPOPLAN_DEBUG=1 prints the traceback, which may hold secrets."
    )
