from diffs.merge.helper import PatchOptions
from diffs.merge.two_way import TwoWayMerge
from tests.support.objects import config_map, named, secret

helper = TwoWayMerge()


def thing(**spec):
    return named("example.com/v1", "Thing", "a", spec=spec)


def flags(made):
    return made.has_changes(), made.has_spec_changes(), made.has_content_changes()


def test_maps_merge_lists_replace_and_null_deletes():
    made = helper(thing(a=1, b=[1, 2], c=3), thing(b=[1], c=None, d=4))
    assert flags(made) == (True, True, True)
    assert made.patch() == thing(a=1, b=[1], d=4)


def test_a_dropped_field_is_seen_only_with_the_previous_manifest():
    stored = thing(a=1, b={"ours": 1, "theirs": 2})
    assert not helper(stored, thing(a=1)).has_changes()
    options = PatchOptions(previous=thing(a=1, b={"ours": 1}))
    assert helper(stored, thing(a=1), options).patch() == thing(a=1, b={"theirs": 2})


def test_kinds_without_a_spec_have_changes():
    assert flags(helper(config_map(a="1"), config_map(a="2"))) == (True, False, True)


def test_metadata_alone_is_no_spec_change_and_status_is_no_change():
    labelled = thing(a=1) | {"metadata": {"name": "a", "labels": {"k": "v"}}}
    assert flags(helper(thing(a=1), labelled)) == (True, False, False)
    assert not helper(thing(a=1), thing(a=1) | {"status": {"ready": True}}).has_changes()


def test_allowed_and_ignored_paths():
    options = PatchOptions(
        allowed_paths=(("spec",),), ignored_paths=(("spec", "endpoint", "host"),)
    )
    modified = thing(endpoint={"host": ""}, a=2) | {"extra": 1}
    assert helper(thing(endpoint={"host": "h"}), modified, options).patch() == thing(
        endpoint={"host": "h"}, a=2
    )
    assert helper(None, modified, options).patch() == thing(a=2)


def test_string_data_is_compared_as_it_is_stored():
    stored = named("v1", "Secret", "credentials", data={"a": "aGk="})
    assert not helper(stored, secret(a="hi")).has_changes()
    assert helper(stored, secret(a="ho")).has_changes()
