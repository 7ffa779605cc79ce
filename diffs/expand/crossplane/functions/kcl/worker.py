"""Run KCL programs for diffs.expand.crossplane.functions.kcl.process, which starts this script.

It reads one JSON request from each line, and answers with one line. Its arguments are the folders
to import kcl_lib from.
"""

import ctypes
import importlib
import json
import os
import resource
import struct
import sys
from collections.abc import Iterator
from typing import Any

# Landlock's calls have the same numbers on every architecture.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ALL_FILE_ACCESS, _READ_ACCESS, _PATH_BENEATH = 0x1FFF, 0b1100, 1


def _forbid_other_files() -> bool:
    """Allow nothing but reading below the current folder. Say whether the kernel enforces that."""
    if sys.platform != "linux":
        return False
    call = ctypes.CDLL(None).syscall
    ruleset = call(_CREATE_RULESET, struct.pack("Q", _ALL_FILE_ACCESS), ctypes.c_size_t(8), 0)
    rule = struct.pack("=Qi", _READ_ACCESS, os.open(".", os.O_RDONLY))
    return bool(
        ruleset >= 0
        and call(_ADD_RULE, ruleset, _PATH_BENEATH, rule, 0) == 0
        and call(_RESTRICT_SELF, ruleset, 0) == 0
    )


def _nodes(tree: Any) -> Iterator[tuple[dict[str, Any], int]]:
    """Yield each node of a syntax tree with its line."""
    waiting = [(tree, 0)]
    while waiting:
        value, line = waiting.pop()
        if isinstance(value, dict):
            line = value.get("line", line)
            yield value, line
            waiting += ((child, line) for child in value.values())
        elif isinstance(value, list):
            waiting += ((child, line) for child in value)


def _inspect(api: Any, kcl: Any, path: str, source: str) -> dict[str, Any]:
    """List a file's imports, and the dotted names in it, as KCL's own parser sees them."""
    parsed = kcl.parse_file(api.ParseFileArgs(path=path, source=source or "\n"))
    imports, names = [], {}
    for node, line in _nodes(json.loads(parsed.ast_json)):
        if node.get("type") == "Import":
            imports.append([node["rawpath"], node["name"], line])
        elif "names" in node:
            names[".".join(name["node"] for name in node["names"][:2])] = line
    return {"imports": imports, "names": names}


def _answer(api: Any, kcl: Any, request: dict[str, Any]) -> dict[str, Any]:
    try:
        if "inspect" in request:
            return _inspect(api, kcl, **request["inspect"])
        if "parse" in request:
            parsed = kcl.parse_file(api.ParseFileArgs(**request["parse"]))
            return {"tree": "" if parsed.errors else parsed.ast_json}
        result = kcl.exec_program(api.ExecProgramArgs(**request["run"]))
    except Exception as error:  # kcl_lib raises nothing more specific.
        return {"error": str(error), "compiles": False}
    return {"output": result.json_result, "error": result.err_message, "compiles": True}


def _main() -> None:
    sys.path += sys.argv[1:]
    api = importlib.import_module("kcl_lib.api")
    kcl = api.API(plugin_agent=0)
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    folder = f"{os.getcwd()}/"  # noqa: PTH109
    is_jailed = _forbid_other_files()
    for line in sys.stdin.buffer:
        answer = _answer(api, kcl, json.loads(line))
        if answer.get("error"):
            answer["error"] = answer["error"].replace(folder, "")
        usage = resource.getrusage(resource.RUSAGE_SELF)
        answer |= {"jailed": is_jailed, "cpu": usage.ru_utime + usage.ru_stime}
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    _main()
