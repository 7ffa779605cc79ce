"""Seeded random label selectors, parsed here and by a real API server."""

import re
from random import Random

from diffs.kustomize.builtins.selectors import LabelSelector
from diffs.kustomize.resources.places import StepError
from tests.support.live import Site, config_map

LABELS = [{}, {"a": "1"}, {"a": "", "b": "x"}, {"a": "07", "in": "in"}, {"b": "1", "e.io/k": "x"}]
KEYS = ["a", "a", "b", "e.io/k", "in", "notin"]
VALUES = ["1", "7", "x", "", "in"]
NOISE = [*"=!,()<> \t\n-/é", "==", "!=", " in ", " notin ", "a", "1", "9" * 19]


def random_selector(random):
    def requirement():
        key, value = random.choice(KEYS), random.choice(VALUES)
        values = ",".join(random.choices(VALUES, k=random.randint(0, 3)))
        comparison = random.choice(["=", "==", "!=", " = ", "<", ">"]) + value
        member = f" {random.choice(['in', 'notin'])} ({values})"
        return random.choice([key, f"!{key}", key + comparison, key + comparison, key + member])

    text = ",".join(requirement() for _ in range(random.randint(1, 2)))
    for _ in range(random.choice([0, 0, 1, 2])):
        at = random.randint(0, len(text))
        text = text[:at] + random.choice(NOISE) + text[at + random.randint(0, 1) :]
    return text


def selected(text):
    try:
        selector = LabelSelector(text)
    except StepError:
        return None
    return [f"c{n}" for n, labels in enumerate(LABELS) if selector.matches(labels)]


def differences(server, seed, count):
    site, random = Site(server), Random(seed)
    connection, path = site.connect().for_writing(), f"/api/v1/namespaces/{site.namespace}"
    for n, labels in enumerate(LABELS):
        body = config_map("") | {"metadata": {"name": f"c{n}", "labels": labels}}
        assert connection.request("POST", f"{path}/configmaps", body=body).ok
    for text in (random_selector(random) for _ in range(count)):
        if re.search(r",\s*,\s*\)", text):
            continue  # Go's parser stumbles over two empty values at the end, and ours reads them.
        answer = connection.request("GET", f"{path}/configmaps", {"labelSelector": text})
        real = [item["metadata"]["name"] for item in answer.body["items"]] if answer.ok else None
        if selected(text) != real:
            yield text, selected(text), real


def test_the_same_selectors_are_refused_and_the_same_objects_selected(api_server):
    assert list(differences(api_server, 1, 600)) == []
