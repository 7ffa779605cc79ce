import random

import jsonpatch
import pytest

from diffs.model.json_patch import JsonPatchError, apply_operation
from diffs.model.merge_patch import apply_merge_patch, make_merge_patch
from diffs.model.paths import Key, describe, get_at, leaves, parse_pointer, pointer, server_notation
from diffs.model.values import clone, same
from tests.support.objects import mutated, random_value


def test_true_is_not_one_but_one_point_zero_is():
    assert not same({"a": [True]}, {"a": [1]})
    assert same({"a": [1.0], "b": 2}, {"b": 2, "a": [1]})


def test_paths_are_written_without_ambiguity():
    path = ("spec", "env", Key((("name", "A"),)), "a.b", 0)
    assert describe(path) == 'spec.env[name=A]["a.b"][0]'
    assert server_notation(path) == '.spec.env[name="A"].a.b[0]'


def test_every_leaf_is_found_again_by_its_pointer():
    rng = random.Random(1)
    for _ in range(300):
        value = {"a/~0": random_value(rng), "0": [random_value(rng)]}
        for path, leaf in leaves(value):
            assert parse_pointer(pointer(path), value) == path
            assert get_at(value, path) is leaf


def test_a_merge_patch_leads_from_before_to_after():
    rng = random.Random(2)
    for _ in range(1000):
        before = apply_merge_patch({}, {"a": random_value(rng), "b": random_value(rng)})
        after = apply_merge_patch({}, mutated(rng, before))
        assert same(apply_merge_patch(before, make_merge_patch(before, after)), after)


def test_json_patches_agree_with_the_jsonpatch_library():
    rng = random.Random(3)
    for _ in range(1000):
        document = {"a": {"b": [1, {"c": 2}], "d/e": 3}, "f": []}
        places = ["/a", "/a/b/0", "/a/b/1/c", "/a/b/2", "/a/b/3", "/a/d~1e", "/f/0", "/g", "/g/h"]
        op = rng.choice(["add", "remove", "replace", "copy", "test"])
        operation = {"op": op, "path": rng.choice(places), "from": rng.choice(places), "value": 2}
        try:
            expected = jsonpatch.apply_patch(clone(document), [operation])
        except (jsonpatch.JsonPatchException, jsonpatch.JsonPointerException):
            with pytest.raises(JsonPatchError):
                apply_operation(document, operation)
        else:
            apply_operation(document, operation)
            assert document == expected
