"""Check what a KCL program would reach outside itself, and run it."""

import posixpath
import re
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from importlib.util import find_spec
from typing import Final
from zlib import crc32

import orjson

from diffs.expand.crossplane.functions.kcl import process
from diffs.expand.crossplane.functions.kcl.reads import EVERYTHING, Reads, find_reads
from diffs.expand.crossplane.functions.opaque.calls import FunctionFailedError
from diffs.expand.crossplane.values.errors import UnpredictableError
from diffs.load.function_code import MAIN, VENDOR, FunctionCode
from diffs.load.text import peek_text
from diffs.model.errors import InputError
from diffs.model.provenance import Cause
from diffs.model.values import Json, Object, canonical

INLINE: Final = f"{MAIN}/prog.k"
# The option that a program reads in place of the clock or a random value.
DRAWN: Final = "topoplan_drawn"

# Parsing needs no file, so it shares the process of the inline programs.
_NO_FILES: Final = FunctionCode({f"{MAIN}/kcl.mod": b""})

# What shows the function's machine. With `file`, all but these few do.
_OUTSIDE: Final = re.compile(r"crypto\.file\w+|net\.fqdn|file(\.\w+)?")
_OWN_FILES: Final = frozenset({"file.read", "file.modpath", "file.current", "file.workdir"})
_RANDOM: Final = re.compile(r"crypto\.uuid|datetime\.(now|today|date|ticks)")
_MAY_MATTER: Final = re.compile(r"\bimport\b[\s\\]*(\.|(file|crypto|net|datetime|kcl_plugin)\b)")
_OPTION: Final = re.compile(r"\boption\s*\(|=\s*option\b")
# A syntax tree is about a hundred times the size of its source.
_LONGEST_PARSED: Final = 100_000
_ENVIRONMENT: Final = re.compile(r"""\boption\(\s*(?:key\s*=\s*)?["'](env|PATH)["']""")
# KCL reports an error in one line, or in colour below an excerpt if the file is on disk.
_PLACE: Final = re.compile(
    r"^(?:-+> File| *\S+-->\S+) (.+?):(\d+)(?::\d+)?"
    r"(?:: ?|\n.*\n.*\n.*\x1b\[1;38;5;9m)([^\x1b\n]*)",
    re.MULTILINE,
)
_COLOUR: Final = re.compile(r"\x1b\[[\d;]*m")
# A type error quotes the string, which may be a password.
_TYPED_LITERAL: Final = re.compile(r"\bstr\(.*\)")
_NO_MODULE: Final = re.compile(r"pkgpath (\S+) not found")
# After this many runs that hit a limit, the other composites are not kept waiting too.
_MOST_BREAKDOWNS: Final = 3
_LONGEST_MESSAGE: Final = 600


class KclProgram:
    """`place` maps a file of the program and a line to where the user wrote that line."""

    def __init__(
        self, code: FunctionCode, inline: str, config: Object, place: Callable[[str, int], Cause]
    ) -> None:
        self._code, self._config, self._place = code, config, place
        self.texts = {n: peek_text(data) for n, data in code.files.items() if n.endswith(".k")}
        self.texts |= {} if code.entries else {INLINE: inline}
        self._entries = code.entries or (INLINE,)
        self._breakdowns: list[str] = []

    def run(self, options: Object, own_arguments: list[str]) -> list[Json]:
        """Give the documents that the program prints."""
        arguments = [{"name": k, "value": canonical(v).decode()} for k, v in options.items()]
        given = (text.partition("=") for text in own_arguments)
        arguments[:0] = ({"name": name, "value": value} for name, _, value in given)
        answer = self._ask(self._rewritten, {"run": self._settings | {"args": arguments}})
        if answer["error"]:
            raise self._failure(answer["error"], answer["compiles"])
        try:
            return [orjson.loads(text) for text in answer["output"].split("\n") if text.strip()]
        except ValueError:
            raise FunctionFailedError("KCL prints a value that JSON cannot hold") from None

    @cached_property
    def draws(self) -> bool:
        """Say whether the program reads the clock or a random value."""
        return any(_RANDOM.fullmatch(used) for used, *_ in self._uses)

    @cached_property
    def reads(self) -> Reads:
        """List the parts of `option("params")` that the program can read."""
        texts = dict(self._final_texts)
        own = {name: texts.pop(name, "") for name in self._entries}
        is_read_elsewhere = self._config.get("overrides") or any(
            map(_OPTION.search, texts.values())
        )
        if is_read_elsewhere or sum(map(len, own.values())) > _LONGEST_PARSED:
            return EVERYTHING
        requests = ({"parse": {"path": name, "source": text}} for name, text in own.items())
        answers = [self._ask(self._rewritten, request) for request in requests]
        try:
            trees = [orjson.loads(answer.get("tree", "")) for answer in answers]
        except ValueError:  # The program has an error, or is nested too deep.
            return EVERYTHING
        return find_reads(trees)

    def _ask(self, code: FunctionCode, request: Object) -> Object:
        if len(self._breakdowns) < _MOST_BREAKDOWNS:
            try:
                return process.ask(code.digest, code.files, request)
            except InputError as error:
                self._breakdowns.append(error.cause)
        raise UnpredictableError("function", self._breakdowns[-1], self._place("", 0))

    @cached_property
    def _uses(self) -> list[tuple[str, str, str, int]]:
        """List each use of a standard module: its real name, as written, its file and line."""
        if find_spec("kcl_lib") is None:
            message = "function-kcl needs the kcl-lib package, which has no wheel for this system"
            raise UnpredictableError("function", message, self._place("", 0))
        # The files of one folder may see each other's imports.
        folders = {posixpath.dirname(n) for n, t in self.texts.items() if _MAY_MATTER.search(t)}
        return [use for folder in sorted(folders) for use in self._uses_in(folder)]

    def _uses_in(self, folder: str) -> Iterator[tuple[str, str, str, int]]:
        files = {
            name: self._ask(_NO_FILES, {"inspect": {"path": name, "source": text}})
            for name, text in self.texts.items()
            if posixpath.dirname(name) == folder
        }
        modules: set[tuple[str, str]] = set()
        for name, found in files.items():
            if "imports" not in found:
                raise self._failure(found["error"], compiles=False)
            for path, alias, line in found["imports"]:
                levels = len(path) - len(path.lstrip("."))
                if levels > name.count("/") or path.startswith("kcl_plugin"):
                    raise self._refusal(f"import {path}", name, line)
                modules.add((alias, path.lstrip(".")))
        for name, found in files.items():
            for alias, module in modules:
                for written, line in found["names"].items():
                    if written.partition(".")[0] == alias:
                        used = module + written.removeprefix(alias)
                        is_allowed = used in _OWN_FILES and found["jailed"] and self._code.entries
                        if _OUTSIDE.fullmatch(used) and not is_allowed:
                            raise self._refusal(used, name, line)
                        yield used, written, name, line

    def _refusal(self, what: str, file: str, line: int) -> UnpredictableError:
        message = f"its KCL uses `{what}`, which reaches outside the program, so it is not run"
        return UnpredictableError("function", message, self._place(file, line))

    @cached_property
    def _final_texts(self) -> dict[str, str]:
        texts = dict(self.texts)
        for used, written, name, _ in self._uses:
            if _RANDOM.fullmatch(used):
                call = rf"(?<![\w.]){re.escape(written)}\(([^()\n]*)\)"
                texts[name] = re.sub(call, partial(_stand_in, used), texts[name])
        for name, text in texts.items():
            if found := _ENVIRONMENT.search(text):
                line = text.count("\n", 0, found.start()) + 1
                raise self._refusal(f'option("{found[1]}")', name, line)
        return texts

    @cached_property
    def _rewritten(self) -> FunctionCode:
        """Give the files as KCL gets them. A kcl.mod is empty, so it names nothing to download."""
        texts = {n: text.encode() for n, text in self._final_texts.items() if n in self._code.files}
        roots = {f"{root}/kcl.mod": b"" for root in (MAIN, *self._packages.values())}
        return FunctionCode({**self._code.files, **texts, **roots})

    @cached_property
    def _packages(self) -> dict[str, str]:
        names = {name.split("/")[1] for name in self._code.files if name.startswith(f"{VENDOR}/")}
        return {name: f"{VENDOR}/{name}" for name in sorted(names)}

    @cached_property
    def _settings(self) -> Object:
        config = self._config
        if config.get("settings") or (config.get("overrides") and self._uses):
            what = "config.settings" if config.get("settings") else "config.overrides"
            raise self._refusal(what, "", 0)
        return {
            "k_filename_list": self._entries,
            "k_code_list": [] if self._code.entries else [self._final_texts[INLINE]],
            "external_pkgs": [{"pkg_name": n, "pkg_path": p} for n, p in self._packages.items()],
            "overrides": config.get("overrides") or [],
            "path_selector": config.get("pathSelectors") or [],
            "disable_none": bool(config.get("disableNone")),
            "show_hidden": bool(config.get("showHidden")),
            "sort_keys": bool(config.get("sortKeys")),
            "strict_range_check": bool(config.get("strictRangeCheck")),
            # Otherwise KCL also writes YAML, which takes a fifth of a run.
            "format": "json",
        }

    def _failure(self, text: str, compiles: bool) -> Exception:
        places = _PLACE.findall(text)
        file, line, message = places[0] if places else ("", 0, "")
        if compiles:
            message = "; ".join(dict.fromkeys(filter(None, (place[2] for place in places))))
        message = _TYPED_LITERAL.sub("str", message or _COLOUR.sub("", text))
        where = self._place(file, int(line))
        if not compiles and (missing := _NO_MODULE.search(text)):
            # The function's image or its own arguments may supply the module.
            message = f"its KCL imports {missing[1]}, which is in none of its dependencies"
            return UnpredictableError("function", message, where)
        if "failed to access the file" in text or "escapes module root" in text:
            return UnpredictableError("function", "its KCL reads a file outside its module", where)
        # A crash is reported as a compiler error is, but may quote the program's input.
        is_certain = not compiles and text.lstrip().startswith("error[")
        preface = f"KCL line {line}: " if file else "KCL: "
        message = " ".join(message.split())[:_LONGEST_MESSAGE].rstrip(".")
        return FunctionFailedError(message, where, preface, is_certain=is_certain)


def _stand_in(function: str, call: re.Match[str]) -> str:
    """Give each function and each format a value of its own, so that an edit of either shows."""
    drawn = f"(option('{DRAWN}') + '{crc32(f'{function}{call[1]}'.encode()) % 1000}')"
    return f"float{drawn}" if function == "datetime.ticks" else drawn
