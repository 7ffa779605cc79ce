import random
import re
import sys
from importlib import import_module
from pkgutil import walk_packages

import diffs
from diffs.model.lazy_regex import lazy
from diffs.model.regexp import word_finder


def test_every_lazy_pattern_compiles():
    for module in walk_packages(diffs.__path__, "diffs."):
        if not module.name.endswith("__main__"):
            import_module(module.name)
    ours = [module for name, module in sys.modules.items() if name.startswith("diffs.")]
    patterns = [v for m in ours for v in vars(m).values() if type(v) is type(lazy(""))]
    assert len(patterns) > 100
    assert all(isinstance(pattern.search.__self__, re.Pattern) for pattern in patterns)


def test_the_word_finder_agrees_with_a_search_for_each_word():
    words = ["pass", "pw", "sig", "assi", "://", '"-', "a.b", "é"]
    find, rng = word_finder(words), random.Random(1)
    pieces = [*words, *'pasigwb:/"-.\n\0😀']
    for size in [*range(30)] * 100 + [200_000]:
        text = "".join(rng.choices(pieces, k=size))
        assert find(text) == {word for word in words if word in text}
