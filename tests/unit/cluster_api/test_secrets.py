import base64
import hashlib

import pytest

from diffs.report.document import dump
from tests.support.fleets import Fleet, converged, message
from tests.support.plans import plan_of

OLD, NEW = "correct-horse-1", "battery-staple-2"
FILES = "/spec/template/spec/files"
FORMS = {
    "": lambda secret: secret,
    "| upper": str.upper,
    "| b64enc": lambda secret: base64.b64encode(secret.encode()).decode(),
    "| sha256sum": lambda secret: hashlib.sha256(secret.encode()).hexdigest(),
    "| trunc 7": lambda secret: secret[:7],
}


@pytest.mark.parametrize("baseline", ["base", "current"])
@pytest.mark.parametrize("function", FORMS)
def test_a_secret_variable_stays_hidden_however_a_patch_uses_it(function, baseline):
    fleet = Fleet()
    fields = {"host": {"type": "string"}, "password": {"type": "string"}}
    fleet.define("registry", type="object", properties=fields)
    content = f"{{{{ .registry.password {function} }}}}"
    fleet.patch(
        "login", f"[{{path: '/etc/{{{{ .registry.host }}}}', content: '{content}'}}]", FILES
    )
    fleet.set(registry={"host": "mirror", "password": OLD})
    old = fleet.objects() if baseline == "base" else converged(fleet.objects())
    fleet.set(registry={"host": "mirror", "password": NEW})
    fleet.groups().pop()
    plan = plan_of(fleet.objects(), **{baseline: old})
    document = dump(plan).decode()
    assert len(plan.rollouts) == 1
    assert "/etc/mirror" in document
    for secret in (OLD, NEW):
        assert secret not in document
        assert FORMS[function](secret) not in document


def test_a_short_secret_is_hidden_as_a_default_a_value_and_an_override():
    fleet = Fleet()
    base = fleet.objects()
    fleet.define("apiToken", type="string", default="q7z")
    fleet.patch("token", "{name: auth, value: 'x{{ .apiToken }}'}")
    fleet.add_cluster("beta")
    fleet.set("beta", apiToken="w8z")
    fleet.groups("beta")[0]["variables"] = {"overrides": [{"name": "apiToken", "value": "k9z"}]}
    document = dump(plan_of(fleet.objects(), base=base)).decode()
    assert not any(secret in document for secret in ("q7z", "w8z", "k9z"))


def test_join_tokens_are_hidden():
    fleet = Fleet()
    base = fleet.objects()
    tokens = ["abcdef.0123456789abcdef", "ghijkl.0123456789ghijkl"]
    joining = fleet.bootstrap["spec"]["template"]["spec"]["joinConfiguration"]
    joining["discovery"] = {"bootstrapToken": {"token": tokens[0]}}
    fleet.patch(
        "tls", tokens[1], "/spec/template/spec/joinConfiguration/discovery/tlsBootstrapToken"
    )
    plan = plan_of(fleet.objects(), base=base)
    assert len(plan.rollouts) == 2
    assert not any(token in dump(plan).decode() for token in tokens)


@pytest.mark.parametrize(
    ("text", "is_quoted"),
    [('"too short"', True), ('(print "too short: " (upper .password))', False)],
)
def test_a_patch_cannot_fail_with_a_message_made_from_a_secret(text, is_quoted):
    fleet = Fleet("alpha", "beta")
    fleet.define("password", type="string", default=OLD)
    fleet.patch("check", f"{{{{ if lt (len .password) 20 }}}}{{{{ fail {text} }}}}{{{{ end }}}}")
    plan = plan_of(fleet.objects())
    document = dump(plan).decode()
    assert plan.blocked
    assert ("too short" in message(plan, "patch-failed")) == is_quoted
    assert OLD.upper() not in document
