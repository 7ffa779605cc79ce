"""Seeded fuzzing, cycles and fan-out: each ends in a plan or a clear refusal."""

import fnmatch
import json
import random
from contextlib import suppress

import pytest

from diffs.gitops.flux.envsubst import envsubst
from diffs.gitops.flux.globs import matches, matches_path
from diffs.gitops.flux.ignore import parse_rules
from diffs.load.documents import parse_documents
from diffs.model.errors import InputError, LimitError, TopoplanError
from diffs.model.paths import get_at, leaves
from tests.support.flux import OWN, cluster, data_object, flux_object, said
from tests.support.repositories import flux_kustomization, plan_edit, settings


def soup(draw, pieces, most=10):
    return "".join(draw.choices(pieces, k=draw.randrange(most)))


def test_any_text_is_substituted_or_refused():
    draw, pieces = random.Random(0), ["${", "${A", "}", "}", "é", *"$AB:=-#%/\\^,*?[]1 \n"]
    for text in (soup(draw, pieces, 14) for _ in range(20_000)):
        assert envsubst(text.replace("$", "$$"), lambda *_: "") == text
        with suppress(InputError):
            envsubst(text, lambda name, _: "aé/[1" * (name == "A"))


@pytest.mark.parametrize("text", ["${A:=" * 5000, "${A//a/" * 12 + "${A}" + "}" * 12])
def test_runaway_substitution_is_refused(text):
    with pytest.raises(LimitError):
        envsubst(text, lambda *_: "a" * 30)


def test_globs_agree_with_fnmatch_where_their_syntax_is_the_same():
    draw = random.Random(0)
    for _ in range(10_000):
        pattern, name = soup(draw, [*"ab.*?", "[ab]", "[a-c]", "[^a]"], 6), soup(draw, "abc.", 7)
        assert matches(pattern, name) == fnmatch.fnmatchcase(name, pattern.replace("^", "!"))


def test_any_pattern_matches_or_does_not():
    draw, pieces = random.Random(0), ["**", *"ab/*?[]^-\\{},! \0é"]
    for _ in range(5_000):
        pattern, path = soup(draw, pieces), soup(draw, "ab/-", 8)
        assert matches("".join(f"\\{c}" for c in pattern), pattern)
        assert matches_path(f"**/{pattern}", f"x/{path}") or not matches_path(pattern, path)
        for rule in parse_rules(pattern):
            names = path.split("/")
            assert rule.covers([*names, "x"], False) or not rule.covers(names, True)


def test_many_stars_do_not_backtrack():
    assert not matches("*a" * 200 + "b", "a" * 5000)
    assert not matches_path("**/a/" * 100 + "b", "a/" * 400)
    with pytest.raises(LimitError):
        matches_path("{a,b}" * 40, "a")


def chained(name, *sources):
    references = [{"alias": f"s{n}", **one} for n, one in enumerate(sources)]
    copy = [{"from": f"@s{n}/**", "to": f"@artifact/{n}/"} for n in range(len(sources))]
    return flux_object(
        "ArtifactGenerator", name, sources=references, artifacts=[{"name": name, "copy": copy}]
    )


def artifact(name):
    return {"kind": "ExternalArtifact", "name": name}


def outcome(*objects, **files):
    try:
        return str(said(plan_edit(cluster(*objects) | files, cluster())))
    except TopoplanError as error:
        return str(error)


def test_artifacts_that_are_made_from_each_other_are_a_cycle():
    pointer = flux_kustomization("k", ".", sourceRef=artifact("a"))
    assert "a cycle" in outcome(chained("a", artifact("b")), chained("b", artifact("a")), pointer)


def test_artifacts_that_multiply_are_refused():
    levels = [chained(f"a{n + 1}", *[artifact(f"a{n}")] * 40) for n in range(8)]
    pointer = flux_kustomization("k", ".", sourceRef=artifact("a8"))
    assert "TOPOPLAN_MAX_FILES" in outcome(chained("a0", OWN), *levels, pointer)


def test_kustomizations_that_lead_to_each_other_are_built_once():
    files = {f"{a}/k.yaml": flux_kustomization(b, b) for a, b in ("ab", "ba")}
    assert "unknown" not in outcome(flux_kustomization("start", "a"), **files)


def test_kustomizations_that_keep_making_new_ones_are_a_cycle():
    def child(end):
        return flux_kustomization(
            f'"${{N}}{end}"', "a", postBuild={"substitute": {"N": f"${{N}}{end}"}}
        )

    start = flux_kustomization("start", "a", postBuild={"substitute": {"N": "k"}})
    assert "a cycle" in outcome(start, **{"a/k.yaml": "---\n".join(map(child, "xyz"))})


def test_a_field_of_any_type_gives_a_plan():
    values = [{"kind": "ConfigMap", "name": "v", "valuesKey": "A", "targetPath": "a.b"}]
    common = {"dependsOn": [{"name": "x"}], "commonMetadata": {"labels": {"a": "b"}}}
    chart = {"spec": {"chart": "c", "sourceRef": OWN, "valuesFiles": ["v"], "version": "1"}}
    objects = [
        flux_kustomization(
            "k",
            "0/apps",
            sourceRef=artifact("a"),
            postBuild={"substitute": {"A": "a"}, "substituteFrom": values},
            patches=[{"patch": "[]", "target": {"kind": "X"}}],
            components=[],
            **common,
        ),
        flux_object("HelmRelease", "h", chart=chart, valuesFrom=values, values={"a": 1}, **common),
        chained("a", {"kind": "GitRepository", "name": "g"}),
        flux_object("GitRepository", "g", url="https://git.example.com/fleet", ref={"branch": "a"}),
        data_object("ConfigMap", "v", A="1"),
    ]
    draw = random.Random(0)
    for _ in range(80):
        bodies = [parse_documents(text)[0].value for text in objects]
        body = draw.choice(bodies)
        path = draw.choice([p for p, _ in leaves(body) if p[0] in ("spec", "data")])
        path = path[: draw.randint(1, len(path))]
        get_at(body, path[:-1])[path[-1]] = draw.choice(
            [None, 1, True, "", "\0", "..", [[]], [None], {"a": {}}]
        )
        files = cluster(*(f"{json.dumps(one)}\n" for one in bodies)) | {
            "apps/a.yaml": settings(a="${A}")
        }
        assert plan_edit(files, cluster()).changes


def test_many_kustomizations_of_their_own_folder_are_a_cycle():
    """Each build fails on the last name, so none of them takes over the others."""
    pointers = [
        flux_kustomization(f"k{n}", "a", postBuild={"substitute": {"A": "a"}}) for n in range(30)
    ]
    text = "---\n".join([*pointers, flux_kustomization('"${UNSET}"', "b")])
    assert "over 20 objects lead to their own folder" in outcome(**{"a/k.yaml": text})


def test_fan_out_is_refused_before_it_is_built():
    def level(path):
        names = (f"${{N}}-{n}" for n in range(200))
        pointers = (
            flux_kustomization(f'"{n}"', path, postBuild={"substitute": {"N": n}}) for n in names
        )
        return "---\n".join(pointers)

    start = flux_kustomization("k", "a", postBuild={"substitute": {"N": "k"}})
    files = {"a/k.yaml": level("b"), "b/k.yaml": level("c")}
    assert "a/k.yaml:1: more than 20,000 objects lead to" in outcome(start, **files)


def test_a_long_chain_of_path_patterns_ends_in_an_error():
    def link(n):
        sources, made = [{"alias": "s", **artifact(f"a{n + 1}")}], [{"name": f"a{n}"}]
        return flux_object(
            "ArtifactGenerator", f"g{n}", sources=sources, pathPattern="@s/{x}", artifacts=made
        )

    pointer = flux_kustomization("k", ".", sourceRef=artifact("a0"))
    assert "unknown-build" in outcome(pointer, *map(link, range(20)))
