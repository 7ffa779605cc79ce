"""Run `helm template` on one chart, as often as its analysis needs."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final

from diffs.helm import stand_ins
from diffs.helm.chart import Chart
from diffs.helm.output import Rendered, read_output
from diffs.helm.private_copy import PROOF, PrivateCopy, as_yaml
from diffs.helm.stand_ins import FIRST, UNKNOWN_INPUT, Answers, Draw
from diffs.helm.values import map_texts
from diffs.load.cache import cached
from diffs.load.documents import Parser
from diffs.load.helm.names import HELM
from diffs.load.helm.settings import HelmSettings
from diffs.load.helm.values import SetInteger
from diffs.load.programs.confinement import find_program, run_confined
from diffs.model.errors import InputError, UnavailableError, UnsupportedError
from diffs.model.limits import Limits
from diffs.model.paths import leaves
from diffs.model.values import Object

_ARCHIVE: Final = "chart.tgz"
_API_VERSION: Final = re.compile(r"[\w./-]+", re.ASCII)
_VERSIONS_PER_ARGUMENT: Final = 200
_ERROR: Final = re.compile(r"^Error: (.*?)(?:\s*Use --debug flag.*)?\Z", re.MULTILINE | re.DOTALL)
_NOT_INSTALLED: Final = (
    "helm is not installed; get version 3 or 4 from https://helm.sh/docs/intro/install, and put it "
    "on the PATH or name it in TOPOPLAN_HELM"
)


class HelmFailedError(Exception):
    """Helm refused the chart or its values. The text is helm's own, and may hold secrets."""


@dataclass(frozen=True)
class Run:
    """What differs between the runs of one chart."""

    values: Object = field(repr=False)
    is_upgrade: bool
    draw: Draw = FIRST
    answers: Answers = field(default_factory=Answers)
    validates: bool = False


def find_helm(chart: Chart) -> str:
    if program := find_program(HELM):
        return program
    raise UnavailableError(_NOT_INSTALLED, chart.shown)


class Program:
    def __init__(
        self,
        chart: Chart,
        copy: PrivateCopy,
        settings: HelmSettings,
        kube_version: str,
        api_versions: Sequence[str],
        limits: Limits,
    ) -> None:
        self._chart, self._copy, self._limits = chart, copy, limits
        self._parser = Parser(limits, share=True)
        versions = self._api_versions = sorted(set(filter(_API_VERSION.fullmatch, api_versions)))
        self._command = [
            find_helm(chart),
            "template",
            f"--namespace={settings.namespace}",
            f"--kube-version={kube_version}",
            "--values=-",
            *["--include-crds"] * (settings.crds != "omit"),
            *["--no-hooks"] * (not settings.hooks),
            *["--skip-tests"] * (not settings.tests),
            *(
                f"--api-versions={','.join(versions[start : start + _VERSIONS_PER_ARGUMENT])}"
                for start in range(0, len(versions), _VERSIONS_PER_ARGUMENT)
            ),
        ]
        self._release = settings.release
        stat = Path(self._command[0]).stat()
        # The limits are part of the cache's key, so that lowering one takes effect.
        self._identity = (
            hashlib.sha256(copy.entries).hexdigest(),
            stat.st_size,
            stat.st_mtime,
            limits,
        )

    def run(self, run: Run) -> list[Rendered]:
        """Raise HelmFailedError if helm refuses."""
        copy = self._copy
        definitions = stand_ins.definitions(
            run.draw, run.answers, run.is_upgrade, self._api_versions, copy.embedded
        )
        additions = copy.additions(definitions, run.validates)
        values = map_texts(
            run.values, lambda t: UNKNOWN_INPUT.sub(lambda m: run.draw.number(m[0]), t)
        )
        command = [*self._command, *["--is-upgrade"] * run.is_upgrade, *_integers(values)]
        command += ["--", self._release, f"./{_ARCHIVE}"]
        stdin = as_yaml(values)

        def compute() -> bytes:
            files = {_ARCHIVE: copy.archive(additions)}
            status, output, errors = run_confined(command, files, stdin, self._limits)
            if status == 0 and PROOF in output:
                return b"+" + output
            # What comes before the error are warnings, which can quote any value.
            if status == 1 and (error := _ERROR.search(errors.decode(errors="replace"))):
                return b"-" + error[1].encode()
            raise UnsupportedError(f"helm ended with status {status}; check that it is helm 3 or 4")

        try:
            result = cached(repr((self._identity, command, stdin)).encode() + additions, compute)
        except InputError as error:
            raise type(error)(error.cause, self._chart.shown) from None
        if result.startswith(b"-"):
            raise HelmFailedError(result[1:].decode())
        return read_output(result[1:], self._chart, self._parser)


def _integers(values: Object) -> Iterator[str]:
    """Set again the numbers that came from `--set`, which a file would turn into floats."""
    for path, value in leaves(values):
        if isinstance(value, SetInteger):
            steps = (
                f"[{step}]" if isinstance(step, int) else "." + re.sub(r"(\W)", r"\\\1", str(step))
                for step in path
            )
            yield f"--set={''.join(steps)[1:]}={value}"
