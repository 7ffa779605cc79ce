"""The obvious script: load both files with PyYAML's C loader, and DeepDiff each pair."""

import sys
from pathlib import Path

import yaml
from deepdiff import DeepDiff


def load(path: str) -> dict[tuple[str, str], object]:
    documents = yaml.load_all(Path(path).read_text(), Loader=yaml.CSafeLoader)
    return {(body["kind"], body["metadata"]["name"]): body for body in documents}


if __name__ == "__main__":
    old, new = map(load, sys.argv[1:])
    print(sum(bool(DeepDiff(old[key], new[key])) for key in new), "changed")
