"""Settings that a reviewer must be able to read, although their names speak of secrets."""

import base64

import pytest

from diffs.assess.redaction.scrubber import Scrubber
from tests.support.objects import config_map, deployment, env, named, secret
from tests.support.redaction import redacted


def assert_readable(body, *beside):
    assert redacted(body, *beside)[0] == body


@pytest.mark.parametrize(
    "value",
    [
        *("true", "No", "0", "", "/run/secrets/db-password", "./token", "https://a.example/reset"),
        *("$(DB_PASSWORD)", "${DB_PASSWORD}", "$DB_PASSWORD", "$$DB_PASSWORD", "${db.password}"),
        *("{{ .password }}", "{{.Values.a}}", '{{ index . "a" | b64dec }}', "{{ .a }}:{{ .b }}"),
        *("Bearer $(TOKEN)", "$dex.github.clientSecret", "$__env{A}", "%(db_password)s"),
        *("<path:kv/data/db#password>", "vault:kv/data/db#password", "ref+vault://kv/db#/a"),
        *("op://ops/db/password", "arn:aws:secretsmanager:eu-west-1:1:secret:db-AbC123"),
        *("postgres://{{ .user }}:{{ .password }}@db:5432/a", "$(USER):$(PW)@tcp(db:3306)/a"),
    ],
)
def test_a_value_that_cannot_be_a_password(value):
    assert_readable(deployment(env=env(DB_PASSWORD=value), args=["--password", value]))
    assert_readable(config_map(password=value, a=f"a: 1\npassword: '{value}'\n"))
    assert_readable(config_map(a=f'run --password="{value}" now', b=f"a=1\npassword={value}\n"))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("TOKEN_VALIDITY", "86400"),
        ("REFRESH_TOKEN_EXPIRES_IN", "30d"),
        ("OUTPUT_TOKENS", "4096"),
        ("MAX_TOKEN", "4096"),
        ("PASSWORD_MIN_LENGTH", "12"),
        ("PASSWORD_ENCRYPTION", "scram-sha-256"),
        ("SECRETS_BACKEND", "vault.Backend"),
        ("SECRET_NAME", "db-7fk2m9hg4t"),
        ("TOKEN_REFRESHER_IMAGE", "r.example/token:1.2.3"),
        ("TOKEN_URL", "https://login.example/3f9a8c7d-1e2b-4c5d-8e9f-0a1b2c3d4e5f/token"),
        ("PARTITION_KEY", "tenant"),
        ("DB_SECRET", "db-credentials"),
        ("TLS_KEY", "tls.key"),
        ("BYPASS", "all"),
        ("TOKENIZER", "bert"),
        ("existingSecret", "postgres"),
        ("existingSecretPasswordKey", "password"),
        ("passwordSecretKey", "password"),
        ("imagePullSecret", "regcred"),
        ("secret", "db-credentials"),
        ("credentialsSecret", "db-7fk2m9hg4t"),
        ("topologyKey", "kubernetes.io/hostname"),
        ("publicKey", "Zq7xKw2Lr9Tz4Wb8Nc5Vd1Hs6Kj3Pg0Yy5Xe"),
        ("sshKey", "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5"),
        ("auth", "ldap"),
        ("authorization", "Webhook"),
        ("passwordSecret", "pg"),
        ("password", "${vault:secret/db:password}"),
        ("password", "${file:/opt/db.properties:password}"),
        ("password", "#{DbPassword}#"),
        ("password", "ENC[k8s_secret@shop/db/password]"),
        ("token", "github@azurekeyvault"),
        ("REFRESH_TOKEN", "24h"),
        ("token", "ghcr.io/shop/token:1.2.3"),
        ("S3_KEY", "backups/2024/db.tar"),
        ("CLIENT_ID", "Zq7xKw2Lr9Tz4Wb8Nc5Vd1Hs6Kj3Pg0Yy5Xe"),
        ("sku", "Win2019Datacenter64BitCore"),
        ("greeting", "SGVsbG8sIHdvcmxkISAxMjM0NTY3OA=="),
        ("rotate-token.sh", "set -e\nrotate\n"),
    ],
)
def test_a_setting(name, value):
    assert_readable(deployment(env=env(**{name: value})))
    assert_readable(config_map(**{name: value}))


@pytest.mark.parametrize(
    "spec",
    [
        {"data": [{"secretKey": "token", "remoteRef": {"key": "3f9a8c7d1e2b4c5d"}}]},
        {"refs": [{"kind": "Secret", "name": "a", "valuesKey": "v.yaml", "dataKey": "a"}]},
        {"credentials": {"source": "Secret", "secretRef": {"name": "a", "key": "creds"}}},
        {"secret": {"secretName": "a", "defaultMode": 420, "items": [{"key": "a", "path": "b"}]}},
        {"secretEnv": [{"name": "A", "secretName": "db", "key": "password"}]},
        {"secretEnv": "DB_PASSWORD", "envSecret": {"name": "db", "key": "password"}},
        {"env": {"CONFIG_PATH": "main", "LOG_PATTERN": "short"}},
        {"existingSecret": "oidc", "clientSecretKey": "client-secret"},
        {"annotations": {"nginx.ingress.kubernetes.io/auth-secret": "htpasswd"}},
        {"args": ["--client-id", "Zq7xKw2Lr9Tz4Wb8Nc5Vd1Hs6Kj3Pg0Yy5Xe"]},
        {"secrets": [{"name": "a"}], "imagePullSecrets": ["regcred"]},
        {"bootstrapTokens": [{"usages": ["signing"], "ttl": "24h"}]},
        {"external-secrets": {"fullnameOverride": "eso", "replicaCount": 2}},
        {"command": ["mkdir", "-p", "a", "--disable-token", "serve", "--password-file", "a"]},
        {"template": {"data": {"credentials": "[default]\naws_secret_access_key = {{ .a }}\n"}}},
    ],
    ids=str,
)
def test_fields_that_point_to_a_secret(spec):
    assert_readable(named("a.example/v1", "Thing", "a", spec=spec))


@pytest.mark.parametrize(
    "text",
    [
        'TOKEN=$(cat /var/run/token)\ncurl -H "Authorization: Bearer $TOKEN" https://a.example\n',
        'if token == "expired":\n  kubectl get secret "db-7fk2m9hg4t"\n',
        "set -e\nPGPASSWORD=$DB_PASSWORD psql -h db\n",
        'token = get_token()\npassword = os.environ["PASSWORD"]\nprint("password:", a)\n',
        "location / {\n  proxy_pass backend;\n  fastcgi_pass php:9000;\n}\n",
        "docker run --user 1000:1000 -p 80:80 r.example:5000/a@sha256:0a",
        "https://a.example:8443/users?mail=a@b.example",
        "# ======== CREDENTIALS ========\na: 1\n",
        'PASSWORD="${1}"\nconst token = await getToken();\n',
        'htpasswd -bc users admin "$PASSWORD"\nvault login -method=oidc\n',
        "a: &shared {b: c}\npassword: *shared\n[",
        "client_id = Zq7xKw2Lr9Tz4Wb8Nc5Vd1Hs6Kj3Pg0Yy5Xe",
        "ssh://git@git.example/a.git",
        "kind: ExternalSecret\ndata:\n- secretKey: token\n  remoteRef: {key: a}\n",
        "kind: Secret\nstringData:\n  a: {{ .password | quote }}\n  b: {{ $name }}-admin\n",
        "password:\n  secretKeyRef: {name: a, key: b}\n",
        "Reset your password here. A token expires after an hour.",
        "sk-learn-model-server-canary-7d9f8b6c5d",
    ],
)
def test_a_text_without_a_secret(text):
    assert_readable(config_map(a=text))


@pytest.mark.parametrize(
    "message",
    [
        "spec.password: Required value",
        ".spec.token: field not declared in schema",
        'data.password: Invalid value: "": must be set',
        'Secret "db" was not found, so secretKey is unknown.',
    ],
)
def test_a_message_about_a_field(message):
    assert Scrubber(()).message(message) == message


def test_the_data_of_an_ordinary_custom_kind():
    data = {"title": "Sales", "panels": [{"query": "up"}], "refresh": 30}
    assert_readable(named("a.example/v1", "Dashboard", "a", data=data, type="grid"))


def test_the_settings_that_a_secret_holds_are_not_blanked_elsewhere():
    certificate = "-----BEGIN CERTIFICATE-----\nZq7xKw2Lr9Tz4Wb8Nc5Vd1Hs6Kj3Pg0Yy5Xe\n-----END"
    settings = {"url": "https://git.example/a.git", "host": "db.shop.svc.cluster.local"}
    settings |= {"tag": "v1.2.3", "ca.crt": certificate, "word": "password"}
    bundle = base64.b64encode(certificate.encode()).decode()
    assert_readable(config_map(**settings, bundle=bundle), secret(**settings))
