"""Places where a secret must be found. Every value here is made up."""

import base64
import hashlib
import json

import pytest

from diffs.model.errors import InputError
from tests.support.leaks import every_format, leaked
from tests.support.objects import config_map, deployment, env, named, secret
from tests.support.plans import plan_of
from tests.support.redaction import redacted
from tests.support.repositories import plan_edit

RANDOM = "Zq7xKw2Lr9Tz4Wb8Nc5Vd1Hs6Kj3Pg0Yy5Xe"
WEAK = "swordfish"


def chart(values):
    return named("a.example/v1", "Release", "r", spec={"values": values})


def assert_hidden(secret, body):
    assert secret not in json.dumps(redacted(body))


@pytest.mark.parametrize(
    "name",
    """password adminPassword PGPASSWORD DB_PASS db.pwd Pwd bindpw storepass passphrase token
    GITHUB_TOKEN TOKEN_2 apiKey API_KEY X-Api-Key secretKey secret_key_base cookieSecret jwt-secret
    client_secret accountKey licenseKey encryptionKey STRIPE_KEY PASSWORD_MYSQL DB_PASSWORD_OLD
    secret credentials Authorization dsn passwordHash client-key-data
    erlangCookie WPA_PSK preSharedKey HASH_PEPPER SSHPASS NEO4J_AUTH AUTH_SALT
    API_TOKEN_V2 AZP_PAT Cloud_Auth""".split(),  # noqa: SIM905
)
def test_a_weak_password_under_a_telling_name(name):
    assert_hidden(WEAK, chart({name: WEAK}))
    assert_hidden(WEAK, deployment(env=env(**{name: WEAK})))
    assert_hidden(WEAK, config_map(file=f"a: 1\n{name}: {WEAK}\n"))
    assert_hidden(WEAK, config_map(file=f"a=1\n{name}={WEAK}\n"))


@pytest.mark.parametrize(
    "name",
    """key appKey fernetKey routing_key auth salt secretId tokenGithub webhookUrl tlsSecret
    tls.key""".split(),  # noqa: SIM905
)
def test_a_random_value_under_a_doubtful_name(name):
    assert_hidden(RANDOM, chart({name: RANDOM}))
    assert redacted(chart({name: "app-main"})) == [chart({name: "app-main"})]


@pytest.mark.parametrize(
    "values",
    [
        {"password": {"value": WEAK}},
        {"secrets": {"stripe": WEAK}},
        {"tokens": [WEAK]},
        *({name: {"A": WEAK}} for name in ("secretEnv", "extraSecretEnvVars", "envSecret")),
        *({name: {"A": WEAK}} for name in ("secret_env", "secretValues", "sensitiveEnv")),
        *({name: {"A": WEAK}} for name in ("secretConfig", "secureVars", "sensitive_values")),
        {"secretEnv": [{"name": "A", "value": WEAK}]},
        {
            "parameters": [
                {"name": "env[0].value", "value": WEAK},
                {"name": "env[0].name", "value": "DB_PASSWORD"},
            ]
        },
        {"license": {"key": WEAK}, "auth": True},
        {"templates": [{"stringData": {"a": WEAK}}]},
        {"clients": [{"id": "a", "secret": f"{WEAK}-one"}]},
        {"users": [{"name": "a", "accessKey": "a", "secretKey": WEAK}]},
        {"data": [{"key": "/db/password", "value": WEAK}]},
        {"patches": [{"op": "add", "path": "/a/passwords/-", "value": WEAK}]},
        {"patches": [{"op": "add", "path": "/stringData/a", "value": WEAK}]},
        {"patches": [{"target": {"kind": "Secret"}, "patch": f"- path: /data/a\n  value: {WEAK}"}]},
        {"files": [{"path": "/etc/db-password", "content": WEAK}]},
        {"password": f"${{DB_PASSWORD:-{WEAK}}}"},
        {"password": f"${{PREFIX}}-{WEAK}"},
        {"password": f'{{{{ .a | default "{WEAK}" }}}}'},
        {"password": f'{{{{ "{WEAK}" | b64enc }}}}'},
        {"password": f"https://a:{WEAK}@b.example"},
        {"command": ["redis-cli", "-a", WEAK]},
        {"command": ["redis-cli"], "args": ["-a", WEAK]},
        {"command": ["app", "--password"], "args": [WEAK]},
        {"secrets": {"db": {"data": {"a": WEAK}}}},
        {"secret": {"data": {"a": WEAK}}},
        {"parameters": [{"name": "password", "string": WEAK}]},
        {"command": ["mysql", f"-p{WEAK}"]},
        {"a": f"ENC[AES256_GCM,data:{WEAK},type:str]"},
    ],
    ids=json.dumps,
)
def test_a_secret_that_its_surroundings_mark(values):
    assert_hidden(WEAK, chart(values))


@pytest.mark.parametrize(
    "text",
    [
        "docker login -u a -p @S@ r.example",
        'sh -c "sshpass -p @S@ ssh a"',
        "echo 'root:@S@' | chpasswd",
        "echo @S@ | helm registry login --password-stdin",
        "helm install a b --set db.password=@S@,b=1",
        "kubectl create secret generic a --from-literal=password=@S@",
        "curl -H 'X-Api-Key: @S@' https://a.example",
        'curl -d "{\\"password\\": \\"@S@\\"}" https://a.example',
        "curl -H 'Authorization: token @S@'",
        'proxy_set_header Authorization "Basic @S@";',
        "aws configure set aws_secret_access_key @S@",
        "machine a.example login b password @S@",
        "define('DB_PASSWORD', '@S@');",
        "<property><name>db.password</name><value>@S@</value></property>",
        "<password><![CDATA[@S@]]></password>",
        "CREATE USER a IDENTIFIED BY '@S@';",
        "jdbc:oracle:thin:app/@S@@db:1521/a",
        "https://@S@@git.example/a.git",
        "https://a.example/c?sv=1&sig=@S@",
        "https://discord.com/api/webhooks/1/@S@",
        "postgres://a://@S@@db",
        "https://chat.example/hooks/@S@",
        "a: 1\npassword:@S@\n",
        "mongodb://a:@S@@one:1,two:2/a",
        "a=redis://one:6379,b=redis://:@S@@two",
        "[secrets]\nstripe = @S@\n",
        "[db]\npassword = one\n  @S@\n",
        "a: &shared @S@\npassword: *shared\n",
        "password: @S@\npassword: ''\n",
        "- name: DB_PASSWORD\n  value: >-\n    @S@\n    two\n",
        '{"icon": "\\ud83d\\ude00", "env": [{"name": "TOKEN", "value": "@S@"}]}',
        "kind: Secret\nstringData:\n  a: @S@\n b: [\n",
        "kind: Secret\nstringData:\n  a: @S@\nkind: ConfigMap\n",
        "-----BEGIN OPENSSH PRIVATE KEY-----\r\n@S@\r\n-----END OPENSSH PRIVATE KEY-----",
        *("ghp_@S@", "github_pat_@S@", "glpat-@S@", "xoxb-1-2-@S@", "sk_live_@S@", "sk-ant-@S@"),
        *("AIza@S@", "hvs.@S@", "npm_@S@", "SG.a.@S@", "AGE-SECRET-KEY-1@S@", "123456789:AA@S@"),
        "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.@S@",
        "admin:$2y$10$@S@",
    ],
)
def test_a_secret_in_a_text(text):
    text = text.replace("@S@", RANDOM)
    assert_hidden(RANDOM, config_map(a=text))
    encoded = base64.b64encode(text.encode()).decode()
    assert redacted(config_map(a=encoded))[0]["data"]["a"] == "(sensitive)"


@pytest.mark.parametrize(
    "text",
    [
        "curl -H 'X-Api-Key: @S@' https://a.example",
        "curl -uadmin:@S@ https://a.example",
        "etcdctl --user=root:@S@ get a",
        "cqlsh -u a -p @S@",
        "htpasswd -bc /etc/users admin @S@",
        "htpasswd -nbB admin '@S@'",
        "mc alias set s3 http://minio:9000 admin @S@",
        "rabbitmqctl add_user bob @S@",
        "vault login @S@",
        "openssl pkcs12 -passin pass:@S@ -in a",
        "kubectl create secret generic a --from-literal=b=@S@",
        "aws configure set aws_secret_access_key @S@",
        "machine a.example login b password @S@",
        "user app on >@S@ ~* +@all",
        "listen stats\n  stats auth admin:@S@\n",
        "proxy_set_header X-Api-Key @S@;",
        "FROM a\nENV DB_PASSWORD @S@\n",
        "<password>\r\n  @S@\r\n</password>",
        '[{rabbit, [{default_pass, <<"@S@">>}]}].',
        'password: str = "@S@"',
        'CREATE USER a IDENTIFIED BY "@S@";',
        "a: b\npassword: *@S@\n",
        "bob:@S@@proxy.example:3128",
        "data:,password%3D@S@%0A",
    ],
)
def test_a_weak_password_in_a_text(text):
    assert_hidden(WEAK, config_map(a=text.replace("@S@", WEAK)))


@pytest.mark.parametrize(
    "text",
    [
        'key "a" { algorithm hmac-sha256; secret "@S@"; };',
        'if ($http_x_api_key != "@S@") { return 403; }',
        'if token == "@S@":',
        '"app" "md5@S@"',
        '"app" "SCRAM-SHA-256$4096:YQ==$@S@"',
    ],
)
def test_a_hexadecimal_secret_in_a_text(text):
    value = "3f9a8c7d1e2b4c5d8e9f0a1b2c3d4e5f"
    assert_hidden(value, config_map(a=text.replace("@S@", value)))


@pytest.mark.parametrize("end", ["", "=="])
def test_the_further_lines_of_a_key_in_an_env_file(end):
    files = {"kustomization.yaml": "secretGenerator: [{name: a, envs: [a.env]}]"}
    plan = plan_edit(files | {"a.env": f'KEY="one\n{RANDOM}{end}\n'}, files | {"a.env": "KEY=1"})
    assert not leaked([RANDOM], every_format(plan))


def test_a_generated_password_under_any_name():
    for values in ({"magic": RANDOM}, {"args": ["a", RANDOM]}, {"users": f'"app" "{RANDOM}"'}):
        assert_hidden(RANDOM, chart(values))
    assert_hidden(RANDOM, deployment(env=env(GITHUB_PAT=RANDOM)))


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("ClusterSecret", {"data": {"a": WEAK}}),
        ("ClusterSecret", {"spec": {"data": {"a": WEAK}}}),
        ("Credential", {"data": {"a": WEAK}}),
        ("Dashboard", {"data": {"a": WEAK}, "type": "Opaque"}),
        ("Dashboard", {"data": {"a": WEAK}, "spec": {}}),
        ("Dashboard", {"data": {"password": WEAK, "a": base64.b64encode(WEAK.encode()).decode()}}),
    ],
)
def test_a_custom_kind_whose_data_may_be_secret(kind, fields):
    assert not leaked([WEAK], json.dumps(redacted(named("a.example/v1", kind, "a", **fields))))


def test_a_digest_of_a_secret_and_its_other_cases():
    digest = hashlib.sha256(RANDOM.encode()).hexdigest()
    made = config_map(a=digest, b=RANDOM.upper(), c=RANDOM.lower())
    assert set(redacted(made, secret(a=RANDOM))[0]["data"].values()) == {"(sensitive)"}


SECRET = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: a\n"
OTHER = "apiVersion: v1\nkind: %s\nmetadata:\n  name: b\n"


@pytest.mark.parametrize(
    "manifest",
    [
        SECRET + "  data:\n    a: @S@\n",
        SECRET + "  stringData:\n  a: @S@\n",
        SECRET + "  labels:\n    b: c\n    data:\n      a: @S@\n",
        SECRET + "  annotations:\n    b: c\n    stringData:\n    a: @S@\n",
        SECRET + "stringData:\na: @S@\n",
        SECRET + "type:\n  data:\n    a: @S@\n",
        SECRET + "type: Opaque\n  a @S@\n",
        SECRET + "spec:\n  data:\n    a: @S@\n",
        SECRET + "stringData: {a:@S@}\n",
        SECRET + "stringData: {a @S@}\n",
        SECRET + "stringData: {a: b,@S@}\n",
        SECRET + "stringData:\n  a: {@S@}\n",
        SECRET + "stringData:\n  a: {{ @S@ }}\n",
        SECRET + "stringData:\n  a:@S@\n",
        SECRET + "stringData:\n  - a=@S@\n",
        SECRET + "data:\n  a: @S@\n" + OTHER % "ServiceAccount",
        SECRET + "type: Opaque\ndata:\n  a: @S@\n" + OTHER % "ConfigMap",
        SECRET + "stringData:\n  a: @S@\n" + OTHER % "ConfigMap",
        SECRET.replace("Secret", "Secert") + "data:\n  a: @S@\n",
        SECRET + "stringData:\n  a: ENC[x]\nsops:\n  mac: a\n  age: [{enc: @S@}]\n",
    ],
)
def test_a_secret_object_with_a_slip(manifest):
    manifest = manifest.replace("@S@", "Slip7Zq81")
    try:
        plans = [plan_of(manifest), plan_of(manifest, SECRET), plan_of(config_map(), manifest)]
        shown = "".join(map(every_format, plans))
    except InputError as error:
        shown = str(error)
    assert "Slip7Zq81" not in shown
