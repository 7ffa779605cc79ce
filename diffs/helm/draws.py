"""Choose the runs of helm that show what a chart leaves to chance or asks the cluster."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from diffs.helm.errors import is_from_template
from diffs.helm.lookups import Lookups
from diffs.helm.output import Rendered
from diffs.helm.program import HelmFailedError, Program, Run
from diffs.helm.stand_ins import FIRST, SECOND, Answers


@dataclass(frozen=True)
class Drawn:
    run: Run
    objects: list[Rendered]
    # The release's own objects, and whether `lookup` found any others.
    own: Sequence[Rendered] = ()
    finds_others: bool = False


class RefusedError(Exception):
    """Helm refused every attempt. `run` is the attempt whose error says the most."""

    def __init__(self, run: Run, message: str) -> None:
        self.run, self.message = run, message


def first_draw(program: Program, run: Run, lookups: Lookups | None) -> Drawn:
    """Let `lookup` find nothing, as `helm template` does, unless the chart then fails."""
    try:
        objects = program.run(run)
        return Drawn(run, objects, objects)
    except HelmFailedError as error:
        refusal = RefusedError(run, str(error))
    if lookups is None or not is_from_template(refusal.message):
        raise refusal
    for finds_others in (False, True) if run.is_upgrade else (True,):
        # An upgrade may insist on the Secret that the install made.
        answers = lookups.answers(FIRST, (), False, finds_others)
        attempt = replace(run, is_upgrade=False, answers=answers)
        try:
            objects = own = program.run(attempt)
            if run.is_upgrade:
                attempt = replace(run, answers=lookups.answers(FIRST, own, True, finds_others))
                objects = program.run(attempt)
            return Drawn(attempt, objects, own, finds_others)
        except HelmFailedError as error:
            refusal = refusal if finds_others else RefusedError(attempt, str(error))
    raise refusal


def second_draw(program: Program, first: Drawn, lookups: Lookups | None) -> Drawn | None:
    """Let `lookup` find all that the chart can bear. None: helm refused every attempt."""
    for answers, finds_others in _answers(first, lookups):
        run = replace(first.run, draw=SECOND, answers=answers, validates=False)
        with suppress(HelmFailedError):
            return Drawn(run, program.run(run), first.own, finds_others)
    return None


def _answers(first: Drawn, lookups: Lookups | None) -> Iterator[tuple[Answers, bool]]:
    exist = first.run.is_upgrade
    if lookups is not None:
        yield lookups.answers(SECOND, first.own, exist, True), True
        if exist and not first.finds_others:
            yield lookups.answers(SECOND, first.own, exist, False), False
    if first.run.answers == Answers():
        yield Answers(), False
