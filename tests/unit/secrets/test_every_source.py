"""Whatever is hidden in an input is hidden in all that is made from it."""

import pytest

from diffs.report.document import dump
from tests.support import compositions as xp
from tests.support.fleets import Fleet
from tests.support.objects import named, one_change
from tests.support.plans import plan_of

WORD, RANDOM = "swordfish", "zq7xkw2lr9tz4wb8nc5vd1hs6kj3pg0yy5xe"
UPPER = {"type": "string", "string": {"type": "Convert", "convert": "ToUpper"}}
# A name, its value, and the part that is secret.
SECRETS = [
    *((name, WORD, WORD) for name in ("accountKey", "dbPassword", "secretKey", "pwd", "token")),
    ("sharedAccessKey", WORD, WORD),
    ("fernetKey", RANDOM, RANDOM),
    ("bot", f"ghp_{RANDOM}", RANDOM),
    ("connection", f"Server=db;Pwd={WORD};", WORD),
    ("start", f"mysql -p{WORD}", WORD),
]
SETTINGS = [("secretName", "shop-db"), ("tokenUrl", "https://a.example/t"), ("sortKey", "tenant")]


def manifest(name, value):
    return plan_of(named("a.example/v1", "Thing", "a", spec={name: value}))


def terraform(name, value):
    return plan_of(one_change(before={}, after={name: value}))


def crossplane(name, value):
    made = xp.resource("db", xp.patch(f"spec.{name}", "shout", UPPER))
    return plan_of([xp.xrd(), xp.composition(xp.patching(made)), xp.composite(**{name: value})])


def cluster_api(name, value):
    fleet = Fleet()
    fleet.define(name, type="string")
    fleet.patch("shout", f"{{name: shout, value: '{{{{ .{name} | upper }}}}'}}")
    fleet.set(**{name: value})
    return plan_of(fleet.objects())


@pytest.mark.parametrize("source", [manifest, terraform, crossplane, cluster_api])
@pytest.mark.parametrize(("name", "value", "secret"), SECRETS)
def test_a_secret_is_hidden(source, name, value, secret):
    plan = source(name, value)
    assert not plan.has_errors
    assert secret not in dump(plan).decode().lower()


@pytest.mark.parametrize("source", [crossplane, cluster_api])
@pytest.mark.parametrize(("name", "value"), SETTINGS)
def test_a_setting_is_shown(source, name, value):
    assert value.upper() in dump(source(name, value)).decode()
