"""Read a .helmignore file. Its rules look like Git's, but `!` and `**` do not work as there."""

import posixpath
from fnmatch import fnmatchcase

from diffs.model.errors import InputError


class IgnoreRules:
    def __init__(self, text: str, file: str) -> None:
        self._rules = ["templates/.?*"]
        for line, row in enumerate(text.split("\n"), 1):
            if (rule := row.strip()) and not rule.startswith("#"):
                if "**" in rule:
                    raise InputError("helm does not support ** in .helmignore", file, line)
                self._rules.append(rule.replace("[^", "[!"))

    def ignores(self, path: str, is_folder: bool) -> bool:
        # Helm takes `!x` to ignore everything that x does not match.
        return any(
            _matches(rule.removeprefix("!"), path, is_folder) != rule.startswith("!")
            for rule in self._rules
        )


def _matches(rule: str, path: str, is_folder: bool) -> bool:
    if rule.endswith("/") and not is_folder:
        return False
    rule = rule.removesuffix("/")
    if "/" not in rule:
        return fnmatchcase(posixpath.basename(path), rule)
    patterns, names = rule.removeprefix("/").split("/"), path.split("/")
    return len(patterns) == len(names) and all(map(fnmatchcase, names, patterns))
