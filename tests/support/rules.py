"""A team's rules for tests: those of the manual, and one-line ones."""

import json
import re
from pathlib import Path

MANUAL = (Path(__file__).parents[2] / "docs/rules.md").read_text()
# Each example of the manual, by the name of its first rule.
DOCUMENTED = {
    re.search(r"name: ([\w-]+)", text)[1]: text
    for text in re.findall(r"```yaml\n(.*?)```", MANUAL, re.S)
}


def rule(action, when=None, **more):
    """One rule, named after its action. Add two of them to make a list."""
    keys = {"name": action, "action": action, **({"when": when} if when else {}), **more}
    return f"- {json.dumps(keys)}\n"
