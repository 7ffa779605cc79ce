"""Causes name the edited line, and "no effect" is said only of an edit."""

import pytest

from diffs.report.html import render_html
from tests.support.compositions import (
    composed,
    composite,
    composition,
    converged,
    messages,
    patch,
    patching,
    resource,
    xrd,
)
from tests.support.plans import plan_of


def store(*resources, **spec):
    return [xrd(), composition(patching(*resources)), composite(**spec)]


@pytest.mark.parametrize("base", [{}, {"size": 1}])
def test_a_removed_patch_is_cited_in_the_old_version(edit, base):
    old = store(resource("bucket", patch("spec.size", "size"), **base), size=2)
    plan = edit(old, store(resource("bucket", **base), size=2))
    first = composed(plan)["bucket"].fields[0].because[0]
    assert (first.patch, first.old_version) == ("bucket.patches[0]", True)


def test_a_composites_row_cites_the_resource_that_is_deleted():
    old = store(resource("bucket"), resource("disk", size=1))
    plan = plan_of(store(resource("disk", size=2)), old)
    line = composed(plan)["bucket"].origin.line
    page = render_html(plan)
    assert f"deleted Bucket bucket (base.yaml:{line} in the old version)" in page
    assert page.count(f"base.yaml:{line} in the old version") == 2  # The row and the card.


@pytest.mark.parametrize(("name", "count"), [("two", 0), ("three", 1)])
def test_a_name_that_was_already_ignored_is_no_edit(name, count):
    entry = resource("bucket", patch("spec.label", "metadata.name"), patch("spec.size", "size"))
    current = converged(store(entry, label="one", size=1))
    current[2]["spec"]["label"] = "two"
    plan = plan_of(store(entry, label=name, size=2), current=current)
    assert len(messages(plan, "no-effect")) == count


@pytest.mark.parametrize(("kind", "namespace"), [("XStore", None), ("Store", "shop")])
@pytest.mark.parametrize(("was_paused", "size"), [(True, 1), (False, 1), (True, 2)])
def test_a_paused_object_has_no_effect_only_if_edited(kind, namespace, was_paused, size):
    def objects(paused, size):
        body = composite(kind=kind, namespace=namespace, size=size)
        body["metadata"]["annotations"] = {"crossplane.io/paused": "true"} if paused else {}
        return [xrd(claim="Store"), composition(patching(resource("bucket"))), body]

    plan = plan_of(objects(True, size), objects(was_paused, 1))
    assert len(messages(plan, "no-effect")) == size - 1
