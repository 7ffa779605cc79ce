"""A Crossplane repository is planned from its top, with its samples and its tests."""

import json

import pytest

from tests.support.compositions import (
    composed,
    composite,
    composition,
    messages,
    patching,
    provider,
    resource,
    step,
    verdicts,
    xrd,
)
from tests.support.repositories import codes, plan_edit, settings


def repository(days, **more):
    def for_cloud(name, days):
        return composition(patching(resource("db", days=days)), name=name, labels={"cloud": name})

    objects = {
        "package/definition": xrd(claim="Store"),
        "package/aws": for_cloud("aws", 7),
        "package/gcp": for_cloud("gcp", days),
        "examples/aws": composite(compositionRef={"name": "aws"}),
        "examples/gcp": composite(compositionSelector={"matchLabels": {"cloud": "gcp"}}),
    }
    files = {f"{name}.yaml": json.dumps(body) for name, body in objects.items()}
    return files | {name.replace("__", "/") + ".yaml": text for name, text in more.items()}


CHAINSAW = "apiVersion: chainsaw.kyverno.io/v1alpha1\nkind: Test\nmetadata: {name: a}\n"
STALE = composite(kind="OldClaim", namespace="a", compositionRef={"name": "gone"})
CLAIM = composite(kind="Store", namespace="a", compositionRef={"name": "gcp"})


@pytest.mark.parametrize(
    "more",
    [
        {},
        {"examples__more__other": json.dumps(composite(size=2))},
        {"examples__one": settings(a="1"), "providers__one": settings(a="2")},
        {"examples__old": json.dumps(STALE)},
        {"examples__with_claim": json.dumps(CLAIM)},
        {"tests__a__test": CHAINSAW, "tests__b__one": settings(a="1"), "tests__b__two": settings()},
    ],
)
def test_the_sample_that_uses_the_edited_composition_is_planned(more):
    plan = plan_edit(repository(30, **more), repository(7, **more))
    assert (verdicts(plan), plan.blocked) == ({"shop": "changed"}, False)
    assert provider(composed(plan)["db"]) == {"days": 30}


def test_new_samples_that_define_one_object_are_named_and_not_refused():
    plan = plan_edit(repository(7, examples__a=settings(), examples__b=settings()), repository(7))
    assert "examples/b.yaml" in messages(plan, "unread-manifest")[0]
    assert plan.has_changes


def test_an_edited_fixture_is_named():
    old, new = (repository(7, tests__t=CHAINSAW, tests__a=settings(a=v)) for v in "12")
    assert "tests/a.yaml" in messages(plan_edit(new, old), "unread-manifest")[0]


def test_a_test_environment_is_planned():
    old, new = (repository(7, test__a=settings(a=value)) for value in "12")
    assert plan_edit(new, old).has_changes


def test_a_package_that_is_not_available_reads_no_file_of_the_repository():
    package = {
        "apiVersion": "pkg.crossplane.io/v1",
        "kind": "Configuration",
        "metadata": {"name": "a"},
        "spec": {"package": "registry.example.org/a/b:v1.0.0"},
    }
    files = repository(7, config=json.dumps(package))
    files["package/aws.yaml"] = json.dumps(composition(step("store"), name="aws"))
    files["functions/store/main.k"] = "items = []"
    old, new = (files | {"functions/store/kcl.mod.lock": text} for text in "12")
    assert ("error", "unknown-unread") not in codes(plan_edit(new, old))
