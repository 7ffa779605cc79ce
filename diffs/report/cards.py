"""Collect what a change's card shows of the rest of the plan, so that it can be drawn alone."""

from typing import TypedDict

from diffs.model.change import Change
from diffs.model.plan import Plan
from diffs.model.wording import some_of
from diffs.report import sharing
from diffs.report.appliers import Appliers
from diffs.report.grouping import Grouping
from diffs.report.overview.listing import Lister, Ref


class CardContext(TypedDict, total=False):
    # On the first card of each group of scopes.
    heading: str
    # The objects that lead to the change, outermost first.
    chain: list[Ref]
    # On the first card of a shared edit: where else it is made, and the odd ones out.
    repetition: str
    exceptions: list[tuple[str, str]]  # A sentence, and the address that it links to.


class CardContexts:
    def __init__(self, plan: Plan, grouping: Grouping) -> None:
        self._appliers, self._lister = Appliers(plan), Lister(plan)
        self._of_firsts: dict[str, CardContext] = {}
        for heading, edit in sharing.with_headings(grouping.edits):
            context = self._of_firsts[edit.first.address] = CardContext()
            if heading:
                context["heading"] = heading
            if repetition := sharing.repetition(edit):
                others = some_of(list(edit.objects)[1:], 2)
                context["repetition"] = f"{repetition}: {others}." if others else f"{repetition}."
                context["exceptions"] = [(s, odd.address) for s, odd in sharing.exceptions(edit)]

    def of(self, change: Change) -> CardContext:
        context = self._of_firsts.get(change.address, CardContext()).copy()
        if chain := self._appliers.chain(change):
            context["chain"] = list(map(self._lister.ref, chain))
        return context
