"""Report the references by name that worked before the edit, or are new, and now lead nowhere."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Final, Literal, NamedTuple

from diffs.assess.edited_line import edited_line
from diffs.assess.references.clusters import clusters_of
from diffs.assess.references.graph import Graph, Reference, references, values_at
from diffs.assess.references.offers import PART_NOUNS, SECRET_MAKERS, Offers, parts_of
from diffs.assess.references.table import ANY, REFERRERS, SUB_PATH
from diffs.assess.references.worlds import Worlds, is_unknown, title, titles
from diffs.model.change import Change
from diffs.model.consequence import Consequence
from diffs.model.resource import Address
from diffs.model.review import Level
from diffs.model.values import Object, dig

RULE: Final = "reference-broken"
# How alike two names must be for one to count as a slip for the other.
_LIKENESS: Final = 0.8


class _Break(NamedTuple):
    """What several references may have in common, and then share a sentence for."""

    # `gone` and `removed` are edits to the target or its part, the others to the referrer.
    how: Literal["gone", "removed", "lacking", "unseen"]
    target: Address
    part: str | None
    harm: str
    level: Level


def broken_references(worlds: Worlds, graph: Graph) -> Iterator[Consequence]:
    return _Check(worlds, graph).consequences()


class _Check:
    def __init__(self, worlds: Worlds, graph: Graph) -> None:
        self._worlds, self._graph = worlds, graph
        self._before, self._after = Offers(worlds.before), Offers(worlds.after)
        # The targets that go or lose a part, each with the edited object that is the reason.
        self._shrunk = dict(self._shrunk_targets())

    def consequences(self) -> Iterator[Consequence]:
        found: dict[_Break, dict[Address, None]] = {}
        for reference, broken in (*self._left_behind(), *self._newly_written()):
            found.setdefault(broken, {})[reference.source] = None
        return (self._describe(broken, list(sources)) for broken, sources in found.items())

    def _shrunk_targets(self) -> Iterator[tuple[Address, Address]]:
        for address, old, new in self._worlds.edited():
            if old is None:
                continue
            had, has = parts_of(address.kind, old), new and parts_of(address.kind, new)
            if new is None or (had and has is not None and not had.issubset(has)):
                yield address, address
            if makes := SECRET_MAKERS.get(address[:2]):
                for made in set(makes(old)).difference(makes(new) if new else ()):
                    if made.is_owned:
                        yield Address("", "Secret", address.namespace, made.name), address

    def _left_behind(self) -> Iterator[tuple[Reference, _Break]]:
        for target, reason in self._shrunk.items():
            is_gone = not self._after.has(target)
            for reference in self._graph.referrers(target):
                part = None if is_gone else reference.part
                if is_gone and reference.need is SUB_PATH:
                    continue
                if self._before.has(target, part) and not self._after.has(target, part):
                    how: Literal["gone", "removed"] = "gone" if is_gone else "removed"
                    if level := self._level(reference):
                        level = "medium" if is_gone and self._doubt(reason) else level
                        yield reference, _Break(how, target, part, reference.need.harm, level)

    def _newly_written(self) -> Iterator[tuple[Reference, _Break]]:
        edited = [edit for edit in self._worlds.edited() if edit[0][:2] in REFERRERS]
        deleted = {a._replace(namespace=None): (a, old) for a, old, new in edited if not new}
        for address, old, new in edited:
            change = self._worlds.edits.get(address)
            if new is None or (old and change and _only_edits_labels(change)):
                continue
            # An object that moves to another namespace looks for its targets there.
            place = address._replace(namespace=None)
            origin, was = (address, old) if old else deleted.get(place, (address, None))
            earlier = references(origin, was) if was else []
            known = {(one.target, one.part) for one in earlier if not one.is_optional}
            for reference in references(address, new):
                if (reference.target, reference.part) not in known:
                    level = self._level(reference)
                    if broken := level and self._judge(reference, earlier, level):
                        yield reference, broken

    def _judge(self, new: Reference, earlier: list[Reference], level: Level) -> _Break | None:
        """Judge a reference that the edit wrote. An object that was never seen is not missing."""
        target, part, harm = new.target, new.part, new.need.harm
        if is_unknown((target, part)):
            return None
        replaced = [old.target for old in earlier if old.need is new.need]
        if not (part or replaced or new.need.target == ANY):
            return None
        if sources := self._after.sources(target):
            # An object without any keys is a placeholder that something else fills.
            if not all(sources) or self._after.has(target, part):
                return None
            is_removed = target in self._shrunk and self._before.has(target, part)
            return None if is_removed else _Break("lacking", target, part, harm, level)
        if target in self._shrunk or target in replaced or new.need is SUB_PATH:
            return None
        seen = [old for old in replaced if old[:3] == target[:3] and self._before.has(old)]
        if new.need.target == ANY:
            # Nothing but a person writes these, so they are expected beside their neighbours.
            if seen or self._worlds.stored.is_live or self._has_neighbours(new):
                return _Break("unseen", target, None, harm, level if seen else "medium")
        elif self._worlds.stored.is_readable(target):
            kept = {reference.target for reference in self._written(new.source)}
            is_left_behind = any(
                old.name == target.name and old not in kept and self._after.has(old)
                for old in replaced
            )
            if is_left_behind or any(o not in kept and _is_slip(o.name, target.name) for o in seen):
                return _Break("unseen", target, None, harm, "medium")
        return None

    def _written(self, source: Address) -> list[Reference]:
        return references(source, self._worlds.after.get(source) or {})

    def _has_neighbours(self, reference: Reference) -> bool:
        target = reference.target
        return bool(self._worlds.after.of_kind(target[:2], target.namespace))

    def _level(self, reference: Reference) -> Level | None:
        """Rate a broken reference by whether its source still runs. None: it does no harm."""
        source, worlds = reference.source, self._worlds
        body = worlds.after.get(source) or {}
        if reference.is_optional or _has_finished(body):
            return None
        if source.kind in ("Job", "Pod") and source in worlds.forgotten:
            return None
        if source.kind.endswith("RoleBinding") and not self._has_subjects(source, body):
            return None
        is_old_job = source.kind == "Job" and source not in worlds.edits
        return "medium" if is_old_job or _is_spared(reference, body) else reference.need.level

    def _has_subjects(self, binding: Address, body: Object) -> bool:
        accounts = (
            Address("", str(dig(s, "kind")), str(dig(s, "namespace") or binding.namespace), name)
            for s in values_at(body, "subjects.*")
            if isinstance(name := dig(s, "name"), str)
        )
        return any(account not in self._shrunk for account in accounts)

    def _doubt(self, deleted: Address) -> str | None:
        return self._worlds.possible_source(deleted)

    def _describe(self, broken: _Break, sources: list[Address]) -> Consequence:
        worlds, target, part = self._worlds, broken.target, broken.part
        clusters = clusters_of(worlds, self._graph, sources)
        who = titles(sources) + (f" of {titles(clusters)}" if clusters else "")
        needs = "need" if sources[1:] else "needs"
        noun = PART_NOUNS.get(target.kind)
        edited = self._shrunk[target] if broken.how in ("gone", "removed") else sources[0]
        what = title(target) + (f" through {title(edited)}" if edited != target else "")
        if broken.how == "gone":
            is_renamed = edited == target and worlds.edits[edited].action == "replace"
            lack = "renamed" if is_renamed else "deleted"
            doubt = self._doubt(edited)
            unless = f", unless {doubt} provides it" if doubt else ""
            message = (
                f"{lack[:-1].capitalize()}s {what}, which {who} still {needs}: "
                f"{broken.harm}{unless}. Keep the {target.kind}, or update the reference."
            )
        elif broken.how == "removed":
            lack = f"{noun} {part} removed"
            message = (
                f"Removes the {noun} {part} from {what}, which {who} still {needs}: "
                f"{broken.harm}. Keep the {noun}, or update the reference."
            )
        elif broken.how == "lacking":
            lack = f"no {noun} {part}"
            message = (
                f"Points {who} at the {noun} {part}, which {title(target)} does not have: "
                f"{broken.harm}. Add the {noun}, or correct the reference."
            )
        else:
            lack = "not found"
            message = (
                f"Points {who} at {title(target)}, which is in neither the input nor the baseline. "
                f"Without it, {broken.harm}. Check the name, or add the {target.kind}."
            )
        return Consequence(
            broken.level,
            RULE,
            message,
            worlds.addresses(edited, *sources, *clusters),
            edited_line(worlds.edits[edited], part, target.name),
            worlds.addresses(*sources),
            worlds.spell(target),
            lack,
        )


def _has_finished(body: Object) -> bool:
    status = body.get("status")
    return dig(status, "phase") in ("Succeeded", "Failed") or bool(dig(status, "completionTime"))


def _is_spared(reference: Reference, body: Object) -> bool:
    """Tell whether the source is idle, or gets by without its target for now."""
    spec = body.get("spec")
    if reference.target.kind == "StorageClass" and dig(spec, "volumeName"):
        return True
    policies = [dig(webhook, "failurePolicy") for webhook in values_at(body, "webhooks.*")]
    if policies:
        return all(policy == "Ignore" for policy in policies)
    return dig(spec, "replicas") == 0 or dig(spec, "suspend") is True


def _is_slip(old: str, new: str) -> bool:
    return sorted(old) == sorted(new) or SequenceMatcher(None, old, new).ratio() >= _LIKENESS


def _only_edits_labels(change: Change) -> bool:
    """A label refers to nothing, though an annotation may."""
    return change.is_only_relabelled and not any("annotations" in f.path for f in change.fields)
