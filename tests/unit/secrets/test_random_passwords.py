"""No part of a random password is shown, in any syntax, and what is beside it stays readable."""

import base64
import gzip
import json
import os
import random
import shlex
import string
from urllib.parse import quote
from xml.sax.saxutils import escape, quoteattr

import javaproperties
import pytest

from diffs.model.paths import leaves
from tests.support.objects import config_map, deployment, env, named
from tests.support.redaction import redacted

PASSWORDS = int(os.environ.get("TOPOPLAN_TEST_PASSWORDS", 60))
NAMES = ["password", "dbPassword", "secretKey", "cookieSecret", "api_key", "ADMIN_PASS", "Pwd"]


def raw(password):
    return password


def without(characters):
    """The syntax cannot hold these characters at all."""
    return lambda password: password.translate(dict.fromkeys(map(ord, characters), "x"))


def single_quoted(password):
    return "'" + password.replace("'", "''") + "'"


def property_value(password):
    return javaproperties.join_key_value("a", password)[2:]


# A text with the password at @P@ and its name at @N@, and how the syntax writes a password.
SYNTAXES = {
    "URL": ("postgres://app:@P@@visible:5432/shop", raw),
    "escaped URL": ("redis://:@P@@visible", lambda p: quote(p, safe="")),
    "URL in a file": ('[db]\nurl = "amqp://app:@P@@visible/"\n', without('"\\')),
    "query": ("https://a.example/x?@N@=@P@&mode=visible", lambda p: quote(p, safe="")),
    "Go DSN": ("app:@P@@tcp(visible:3306)/shop", raw),
    "connection string": ("Server=db;@N@=@P@;Database=visible", without(";")),
    "braced connection string": ("Server=visible;@N@={@P@};", without("}")),
    "libpq": ("host=db @N@=@P@ dbname=visible", without("'\"")),
    "JSON": ('{"a": {"@N@": @P@, "b": "visible"}}', json.dumps),
    "compact JSON": ('[{"name":"@N@","value":@P@},"visible"]', json.dumps),
    "JSON in JSON": (
        '{"a":"{\\"@N@\\":@P@}","b":"visible"}',
        lambda p: json.dumps(json.dumps(p))[1:-1],
    ),
    "YAML": ("a:\n  @N@: @P@\n  b: visible\n", single_quoted),
    "unquoted YAML": ("a:\n  @N@: @P@\n  b: visible\n", raw),
    "YAML block": ("@N@: |-\n  @P@\nb: visible\n", raw),
    "flow YAML": ("a: {@N@: @P@, b: visible}\n", json.dumps),
    "YAML in a template": ("{{- if .a }}\n@N@: @P@\n{{- end }}\nb: visible\n", json.dumps),
    "YAML in YAML": ("a: |\n  c:\n    @N@: @P@\n  b: visible\n", json.dumps),
    "JSON patch": ("- op: add\n  path: /visible/@N@\n  value: @P@\n", single_quoted),
    "comment": ("a: visible\n# @N@: @P@\n", raw),
    "TOML": ('[a]\n@N@   = @P@\nb = "visible"\n', json.dumps),
    "multi-line TOML": ("@N@ = '''\n@P@'''\nb = 'visible'\n", without("'")),
    "inline TOML": ('a = {@N@ = @P@, b = "visible"}\n', json.dumps),
    "INI": ("[a]\n@N@ = @P@\nb = visible\n", raw),
    "INI with a space": ("[a]\n@N@ = two @P@\nb = visible\n", raw),
    "properties": ("db.@N@=@P@\nb=visible\n", property_value),
    "unescaped properties": ("b=visible\ndb.@N@=@P@\n", raw),
    "continued properties": ("db.@N@=a\\\n    @P@\nb=visible\n", property_value),
    "dotenv": ("export @N@=@P@\nB=visible\n", shlex.quote),
    "flag": ("--@N@=@P@", raw),
    "shell flag": ("register --@N@ @P@ --mode visible", shlex.quote),
    "continued shell flag": ("set -e\nregister \\\n  --@N@ \\\n  @P@ \\\n  visible\n", shlex.quote),
    "shell variable": ("cd /app && @N@=@P@ run visible", shlex.quote),
    "mysql": ("mysql -u app -p@P@ visible", shlex.quote),
    "curl": ("curl -u app:@P@ https://visible", shlex.quote),
    "Java option": ("-Xmx1g -Ddb.@N@=@P@ -Da=visible", without("'\"")),
    "XML": ("<a><@N@>@P@</@N@><b>visible</b></a>", escape),
    "XML attribute": ('<add key="@N@" value=@P@ b="visible"/>', quoteattr),
    "PHP": ("<?php\n$a = ['@N@' => @P@, 'b' => 'visible'];\n", json.dumps),
    "SQL": ("CREATE USER visible WITH PASSWORD @P@;", single_quoted),
    "htpasswd": ("htpasswd -bc visible app @P@", shlex.quote),
    "secret literal": ("kubectl create secret generic visible --from-literal=a=@P@", shlex.quote),
    "attached login": ("curl --user=app:@P@ https://visible", shlex.quote),
    "netrc": ("machine visible login app password @P@\n", without("'\"")),
    "Redis ACL": ("user visible on >@P@ ~* +@all\n", without("'\"")),
    "header": ("curl -H 'X-Api-Key: @P@' https://visible", without("'")),
    "proxy": ("app:@P@@visible:3128", raw),
    "data URL": ("visible data:,@N@%3D@P@%0A", lambda p: quote(p, safe="")),
    "directive": ("bind visible\nrequirepass @P@\n", without("'\"")),
}
WRAPPERS = {
    "as it is": raw,
    "with CRLF": lambda text: text.replace("\n", "\r\n"),
    "with a byte order mark": lambda text: f"\ufeff{text}" if "\n" in text else text,
}


def random_password(rng):
    rest = rng.choices(
        string.ascii_letters + string.digits + string.punctuation, k=rng.randint(11, 30)
    )
    return rng.choice(string.punctuation + "aZ9") + "".join(rest)


def shown_parts(password, shown, template=""):
    parts = {password[start : start + 4] for start in range(len(password) - 3)}
    texts = [str(leaf) for _, leaf in leaves(shown)]
    # The quotes around a password stay, and may match its last characters by chance.
    parts = {part for part in parts if sum(map(str.isalnum, part)) > 1 and part[-1] not in "\"'"}
    known = f"{template} (sensitive) ConfigMap settings example.com/web Deployment"
    return [part for part in parts if part not in known and any(part in text for text in texts)]


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_a_password_in_a_text(syntax):
    template, write = SYNTAXES[syntax]
    rng = random.Random(syntax)
    failures = []
    for _ in range(PASSWORDS):
        written, wrap = write(random_password(rng)), rng.choice(list(WRAPPERS.values()))
        filled = template.replace("@N@", rng.choice(NAMES))
        text = wrap(filled.replace("@P@", written))
        shown = redacted(config_map(file=text))[0]["data"]["file"]
        if shown_parts(written, shown, filled) or ("visible" in text) != ("visible" in shown):
            failures.append((text, shown))
    assert not failures


@pytest.mark.parametrize(
    "carry",
    [
        lambda name, password: deployment(env=env(**{name: password})),
        lambda name, password: deployment(args=[f"--{name}", password]),
        lambda name, password: named("a.example/v1", "Chart", "c", spec={name: password}),
        lambda name, password: named(
            "a.example/v1", "Chart", "c", spec={name: {"value": password}}
        ),
    ],
    ids=["env", "arguments", "field", "wrapped field"],
)
def test_a_password_in_a_field(carry):
    rng = random.Random(1)
    for _ in range(PASSWORDS):
        name, password = rng.choice(NAMES), random_password(rng)
        assert not shown_parts(password, redacted(carry(name, password)), f"--{name} Chart")


def in_base64(text):
    return base64.b64encode(text.encode()).decode()


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: json.dumps(text)[1:-1],
        lambda text: json.dumps(json.dumps(text))[3:-3],
        lambda text: quote(text, safe=""),
        in_base64,
        lambda text: in_base64(f"a:{text}"),
        lambda text: in_base64(json.dumps({"auth": in_base64(f"app:{text}")})),
        lambda text: base64.encodebytes(f"{'a' * 50}{text}".encode()).decode().strip(),
        lambda text: base64.b64encode(gzip.compress(text.encode(), mtime=0)).decode(),
        lambda text: base64.b64encode(b"\xff\x00" + text.encode()).decode(),
    ],
    ids=["JSON", "JSON twice", "URL", "base64", "longer", "twice", "wrapped", "gzip", "binary"],
)
def test_a_copy_of_a_known_password(encode):
    rng = random.Random(2)
    for _ in range(PASSWORDS):
        password = random_password(rng)
        holder, copy = deployment(env=env(PASSWORD=password)), f"see {encode(password)} here"
        assert redacted(holder, config_map(a=copy))[1]["data"]["a"] == "see (sensitive) here"
