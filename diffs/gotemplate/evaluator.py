"""Runs a parsed template. It reads only maps, lists and versions, never a Python attribute."""

from collections.abc import Iterable, Sequence
from enum import Enum
from typing import Final, NamedTuple

from gotpl.funcs.sprig.semver import Version
from gotpl.parse import nodes

from diffs.gotemplate.calls import invoke
from diffs.gotemplate.dialect import Function
from diffs.gotemplate.errors import TemplateError, check_size
from diffs.gotemplate.fmt import to_text
from diffs.gotemplate.literals import constant
from diffs.gotemplate.program import Program
from diffs.gotemplate.rendered import Rendered, Span
from diffs.gotemplate.semver import MEMBERS
from diffs.gotemplate.tracker import Tracker
from diffs.gotemplate.unknown import is_unknown
from diffs.gotemplate.values import MapOrder, type_name
from diffs.model.paths import Path
from diffs.model.values import Json

_STEP: Final = 5
_NOTHING: Final[frozenset[Path]] = frozenset()


class _Jump(Enum):
    BREAK = "break"
    CONTINUE = "continue"


class _Bound(NamedTuple):
    """A value held by dot or a variable, and the data that it was made from."""

    value: Json
    reads: set[Path]


class Evaluator:
    def __init__(self, program: Program, markers: tuple[str, ...], tag: bool) -> None:
        self._program = program
        self._tracker = Tracker(markers, tag)
        self._variables: list[tuple[str, _Bound]] = []
        self._conditions = _NOTHING
        self._all_reads: set[Path] = set()
        self._parts: list[str] = []
        self._spans: list[Span] = []
        self._size = 0
        self._position = 0

    def run(self, data: Json) -> Rendered:
        tracker = self._tracker
        try:
            dot = _Bound(tracker.adopt(data, self._program.dialect.integers), set())
            self._variables = [("$", dot)]
            self._walk(self._program.root, dot)
        except TemplateError as error:
            raise self._failure(error.cause, type(error)) from None
        except RecursionError:
            raise self._failure("templates call each other too deeply") from None
        return Rendered(
            "".join(self._parts),
            tuple(self._spans),
            frozenset(self._all_reads),
            frozenset(tracker.reworked),
            frozenset(tracker.random),
            tracker.guessed,
            tracker.unordered,
            tracker.work,
        )

    def _failure(self, cause: str, kind: type[TemplateError] = TemplateError) -> TemplateError:
        line = self._program.line(self._position)
        error = kind(cause, line, frozenset(self._tracker.reads))
        error.all_reads |= self._all_reads
        return error

    def _walk(self, body: nodes.ListNode | None, dot: _Bound) -> _Jump | None:
        for node in body.nodes if body else ():
            self._tracker.spend(_STEP)
            self._position = node.start
            if isinstance(node, nodes.TextNode):
                self._write(node.text, node.start, None)
            elif isinstance(node, nodes.ActionNode):
                self._action(node, dot)
            elif isinstance(node, nodes.TemplateCallNode | nodes.BlockNode):
                argument = self._evaluate(node.pipeline, dot) if node.pipeline else None
                self._call_template(node.name, argument or _Bound(None, set()))
            elif isinstance(node, nodes.BreakNode):
                return _Jump.BREAK
            elif isinstance(node, nodes.ContinueNode):
                return _Jump.CONTINUE
            elif jump := self._block(node, dot):
                return jump
        return None

    def _write(self, text: str, position: int, reads: set[Path] | None) -> None:
        line = self._program.line(position)
        self._spans.append(
            Span(self._size, line, reads is None, reads or _NOTHING, self._conditions)
        )
        self._parts.append(text)
        self._size += len(text)
        self._tracker.spend(_STEP + len(text) // 4)
        check_size(self._size)

    def _action(self, node: nodes.ActionNode, dot: _Bound) -> None:
        value, reads = self._evaluate(node.pipeline, dot)
        if node.pipeline.declarations:
            return
        self._tracker.consume(value)
        self._tracker.unordered |= isinstance(value, MapOrder) and len(value) > 1
        self._all_reads |= reads
        self._write("<no value>" if value is None else to_text(value), node.start, reads)

    def _block(
        self, node: nodes.IfNode | nodes.WithNode | nodes.RangeNode, dot: _Bound
    ) -> _Jump | None:
        tracker, scope, outer = self._tracker, len(self._variables), self._conditions
        subject = self._evaluate(node.pipeline, dot)
        tracker.reads = set(subject.reads)
        tracker.touch(subject.value)
        self._all_reads |= tracker.reads
        tracker.spend((len(outer) + len(tracker.reads)) // 2)
        self._conditions = outer | tracker.reads
        tracker.guessed |= is_unknown(subject.value)
        if isinstance(node, nodes.RangeNode):
            jump = self._range(node, subject, dot)
        elif subject.value:
            jump = self._walk(node.body, subject if isinstance(node, nodes.WithNode) else dot)
        else:
            jump = self._walk(node.else_body, dot)
        del self._variables[scope:]
        self._conditions = outer
        return jump

    def _range(self, node: nodes.RangeNode, subject: _Bound, dot: _Bound) -> _Jump | None:
        tracker, scope = self._tracker, len(self._variables)
        names = [variable.name for variable in node.pipeline.declarations]
        tracker.unordered |= isinstance(subject.value, MapOrder) and len(subject.value) > 1
        empty = True
        for key, item in _entries(subject.value, len(names)):
            empty = False
            tracker.spend(4 * _STEP)
            tracker.reads = set()
            tracker.inherit(subject.reads)
            tracker.enter(subject.value)
            if len(names) == 2:
                self._assign(names[0], _Bound(key, set(tracker.reads)))
            if not isinstance(item, dict | list):
                tracker.touch(subject.value, key)
            element = _Bound(item, tracker.reads)
            if names:
                self._assign(names[-1], element)
            jump = self._walk(node.body, element)
            del self._variables[scope:]
            if jump is _Jump.BREAK:
                break
        return self._walk(node.else_body, dot) if empty else None

    def _call_template(self, name: str, dot: _Bound) -> None:
        if name not in self._program.definitions:
            raise TemplateError("a template is called that is not defined")
        variables, self._variables = self._variables, [("$", dot)]
        self._walk(self._program.definitions[name], dot)
        self._variables = variables

    def _include(self, arguments: list[Json]) -> str:
        if len(arguments) != 2 or not isinstance(arguments[0], str):
            raise TemplateError("include takes a template's name and its data")
        reads, output = self._tracker.reads, (self._parts, self._spans, self._size)
        self._parts, self._spans, self._size = [], [], 0
        self._call_template(arguments[0], _Bound(arguments[1], set(reads)))
        self._tracker.reads = reads
        for span in self._spans:
            reads.update(span.reads)
        text = "".join(self._parts)
        self._parts, self._spans, self._size = output
        return text

    def _evaluate(self, pipeline: nodes.PipeNode, dot: _Bound) -> _Bound:
        reads = self._tracker.reads = set()
        bound = _Bound(self._pipeline(pipeline, dot), reads)
        self._all_reads |= reads
        return bound

    def _pipeline(self, pipeline: nodes.PipeNode, dot: _Bound) -> Json:
        piped: list[Json] = []
        for command in pipeline.commands:
            head, *rest = command.arguments
            if isinstance(head, nodes.NilNode):
                raise TemplateError("nil is not a command")
            piped = [self._term(head, dot, rest, piped)]
        for variable in pipeline.declarations:
            bound = _Bound(piped[0], self._tracker.reads)
            if pipeline.is_assignment:
                self._assign(variable.name, bound)
            else:
                self._variables.append((variable.name, bound))
        return piped[0]

    def _slot(self, name: str) -> int:
        for slot in reversed(range(len(self._variables))):
            if self._variables[slot][0] == name:
                self._tracker.spend((len(self._variables) - slot) // 8)
                return slot
        raise TemplateError(f"undefined variable {name}")

    def _assign(self, name: str, bound: _Bound) -> None:
        self._variables[self._slot(name)] = (name, bound)

    def _term(
        self,
        term: nodes.TermNode,
        dot: _Bound,
        rest: Sequence[nodes.TermNode] = (),
        piped: Sequence[Json] = (),
    ) -> Json:
        self._tracker.spend(_STEP)
        if isinstance(term, nodes.IdentifierNode):
            return self._function(term.name, dot, rest, piped)
        if isinstance(term, nodes.ParenthesizedNode):
            value = self._pipeline(term.pipeline, dot)
        elif isinstance(term, nodes.VariableNode):
            value, reads = self._variables[self._slot(term.name)][1]
            self._tracker.inherit(reads)
        elif isinstance(term, nodes.DotNode | nodes.FieldNode):
            value = dot.value
            self._tracker.inherit(dot.reads)
        else:
            value = constant(term)
        arguments = [*(self._term(argument, dot) for argument in rest), *piped]
        return self._fields(value, getattr(term, "fields", ()), arguments)

    def _function(
        self, name: str, dot: _Bound, rest: Sequence[nodes.TermNode], piped: Sequence[Json]
    ) -> Json:
        if name in ("and", "or"):
            return self._logical(name, dot, rest, piped)
        arguments = [*(self._term(argument, dot) for argument in rest), *piped]
        if name == "include":
            return self._include(arguments)
        return invoke(self._program.functions[name], arguments, self._tracker)

    def _logical(
        self, name: str, dot: _Bound, rest: Sequence[nodes.TermNode], piped: Sequence[Json]
    ) -> Json:
        if not rest and not piped:
            raise TemplateError(f"wrong number of args for {name}: want at least 1 got 0")
        value, unknown = None, []
        for term in rest:
            value = self._term(term, dot)
            if is_unknown(value):
                unknown.append(value)
            elif bool(value) == (name == "or"):
                # As a condition this is settled, though an unknown operand may be the value.
                if name == "and" or not unknown:
                    return value
                break
        if unknown:
            return self._tracker.unknown(name, unknown, value, *piped)
        return piped[0] if piped else value

    def _fields(self, value: Json, fields: tuple[str, ...], arguments: list[Json]) -> Json:
        strict = self._program.dialect.missing_key_is_error
        for depth, field in enumerate(fields):
            if isinstance(value, dict):
                child = value.get(field)
                if isinstance(child, dict | list):
                    self._tracker.enter(value)
                else:
                    self._tracker.touch(value, *fields[depth:])
                if field not in value and strict:
                    raise TemplateError(f'map has no entry for key "{field}"')
                if child is None and field in value and depth + 1 < len(fields):
                    raise TemplateError(f"nil pointer evaluating .{field}.{fields[depth + 1]}")
                value = child
            elif isinstance(value, Version) and field in MEMBERS:
                given, arguments = (arguments, []) if depth + 1 == len(fields) else ([], arguments)
                value = invoke(Function(field, MEMBERS[field]), [value, *given], self._tracker)
            elif is_unknown(value):
                return self._tracker.unknown(value, *fields[depth:], *arguments)
            elif value is None and not strict:
                return None
            else:
                raise TemplateError(f"can't evaluate field {field} in type {type_name(value)}")
        if arguments:
            raise TemplateError("can't give an argument to a non-function")
        return value


def _entries(value: Json, variables: int) -> Iterable[tuple[Json, Json]]:
    if value is None or is_unknown(value):
        return ()
    if isinstance(value, dict):
        return sorted(value.items())
    if isinstance(value, list):
        return enumerate(value)
    if isinstance(value, int) and not isinstance(value, bool) and variables < 2:
        return ((number, type(value)(number)) for number in range(value))
    raise TemplateError(f"range can't iterate over {type_name(value)}")
