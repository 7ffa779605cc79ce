"""Judge how strongly the name of a field, variable or flag suggests a secret."""

from enum import IntEnum
from functools import lru_cache
from typing import Final

from diffs.model.lazy_regex import lazy


class Hint(IntEnum):
    """What a name says about its value. `values.is_secret` then looks at the value."""

    SETTING = 0  # `secretName`, `region`: describes something or points to it.
    NONE = 1
    IF_RANDOM = 2  # `appKey`, `sortKey`: a secret only if the value looks random.
    UNLESS_NAME = 3  # `secret`, `credentials`: often the name of a Secret object.
    UNLESS_NUMBER = 4  # `STRIPE_KEY`, `OUTPUT_TOKENS`: sometimes a count or a duration.
    CREDENTIAL = 5  # `password`, `apiKey`.


def _set_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Every name whose hint is above NONE contains one of these, so text without them can be skipped.
TELLTALES: Final = (
    *("pass", "token", "secret", "key", "cred", "auth", "pw", "dsn", "salt", "sig", "hook"),
    *("psk", "pepper", "cookie", "mnemonic", "_pat"),
)
_WORD = lazy(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_PASSWORD = lazy(r"(?<!one)(passwor[dt]|passwd|passphrase|passcode|pwd|pass|pw)\Z")
_NOT_PASSWORD = lazy(r"(by|com|sur|over|multi|ask|ssh)pass\Z")
_CREDENTIAL = lazy(
    r"(token|authorization|(basic|master|redis|rediscli|neoj|cloud)auth|erlangcookie|psk|pepper"
    r"|mnemonic|(api|access|private|secret|account|signing|encryption|master|licen[cs]e|client|auth"
    r"|shared|unseal|gossip|integration|replicaset)key"
    r"|(client|consumer|jwt|app|api|session|cookie|shared|signing|hmac|radius)secret)\Z"
)
_SOMETIMES_SECRET = lazy(r"(key|auth|salt|\bsig|signature|cookie)s?\Z")
_WEBHOOK = lazy(r"hook(ur[li])?s?\Z")
_SECRET_WORD = lazy(r"token(?!iz)|secret|cred(s|ential)|passw|passphrase|(api|access|private)key")
# These add nothing at the end of a name: DB_PASSWORD_OLD is a password.
_SUFFIXES: Final = _set_of(
    "value data string text plain content contents base b json pem txt hash old new"
    " prod production staging dev test primary secondary v override"
)
# A name that ends like this describes or points to a secret without holding it.
_SETTINGS: Final = _set_of(
    "name names namespace ref refs file files filename path paths dir directory location url uri"
    " endpoint host hostname server address addr domain port region zone project env environment"
    " user username login email db database dbname bucket class group groups role roles scope"
    " scopes kind type types mode method provider backend driver engine source store strategy"
    " scheme format encoding encoder hasher encryption algorithm policy issuer audience header"
    " prefix suffix field property attribute claim label labels annotations selector pattern regex"
    " image repository tag version arn description message level enabled disabled required"
    " optional through length len size count limit cost rounds attempts retries ttl timeout age"
    " expiry expiration expires in lifetime validity duration interval period seconds minutes"
    " hours days complexity strength rotation manager mount point"
)
# `--disable-token` and `ALLOW_EMPTY_PASSWORD` switch something, and `maxTokens` bounds it.
_VERBS: Final = _set_of("allow disable enable use skip no automount create hide show max min num")
# `imagePullSecret` and `existingSecretKey` name a Secret or one of its keys.
_REFERENCES: Final = _set_of("existing pull external sealed tls cert certs certificate ca config")
# `passwordSecret` names the Secret that holds a password. `tokenSecret` may be a secret itself.
_HELD_IN_SECRETS: Final = _set_of("password credential credentials creds kubeconfig env")
_PUBLIC_KEYS: Final = _set_of("public pub authorized kms site publishable idempotency")
# These keys are parts of data structures, though written like STRIPE_KEY.
_STRUCTURE_KEYS: Final = _set_of(
    "partition sort primary foreign cache routing label annotation topology taint toleration"
    " selector config map object secret password redis queue lock"
)
# A value that looks generated is no secret under a name that ends like this.
_IDENTIFIER = lazy(
    r"(ids?|hash|sum|digest|sha\d*|md5|print|etag|revision|commit|nonce|crt|cert|certificate|ca"
    r"|bundle|public|pub|pubkey|recipient|tenant|account|org|client|chunk|prefix)\Z"
)
_FILE_NAME = lazy(r"\.(ya?ml|json|toml|ini|conf|properties|xml|html|sh|py|js|sql|tpl)\Z")
_NGINX_DIRECTIVE = lazy(r"(proxy|fastcgi|uwsgi|scgi|grpc|memcached)_pass\Z")


def mentions_secret(text: str) -> bool:
    """Tell quickly whether a name anywhere in `text` might suggest a secret."""
    return any(map(text.lower().__contains__, TELLTALES))


def names_identifier(name: str) -> bool:
    """Tell whether a name such as `clientId` or `checksum/config` has a public random value."""
    words = [word.lower() for word in _WORD.findall(name[-200:])]
    is_setting = hint_of(name) == Hint.SETTING
    return is_setting or "checksum" in words or bool(words and _IDENTIFIER.search(words[-1]))


@lru_cache(maxsize=8192)
def hint_of(name: str) -> Hint:
    """Judge a name in any casing style. Only the last part of `example.com/name` counts."""
    prefix, _, name = name.rpartition("/")
    words = [word.lower() for word in _WORD.findall(name[-200:])]
    while len(words) > 1 and words[-1] in _SUFFIXES and not _FILE_NAME.search(name):
        words.pop()
    if not words or _FILE_NAME.search(name) or _NGINX_DIRECTIVE.match(name):
        return Hint.NONE
    if _WEBHOOK.search("".join(words)):
        return Hint.IF_RANDOM
    if words[-1] in _SETTINGS:
        return Hint.SETTING
    if not mentions_secret(name):
        return Hint.NONE
    hint = _by_ending(words, name.isupper())
    if hint is None:
        hint = _by_earlier_word(words, name.isupper())
    is_indirect = words[0] in _VERBS or "existing" in words
    # An annotation such as `nginx.ingress.kubernetes.io/auth-secret` names a Secret.
    is_indirect |= "." in prefix and hint == Hint.UNLESS_NAME
    return min(hint, Hint.IF_RANDOM) if is_indirect else hint


def _by_ending(words: list[str], is_upper: bool) -> Hint | None:
    last, joined = words[-1], "".join(words)
    qualifier = words[-2] if len(words) > 1 else ""
    singular = last if last.endswith("ss") else last.removesuffix("s")
    if singular == "key" and qualifier in _PUBLIC_KEYS:
        return Hint.SETTING
    if words[-2:] == ["secret", "key"] and hint_of("_".join(words[:-2])) > Hint.IF_RANDOM:
        return Hint.IF_RANDOM  # `passwordSecretKey` names a key of a Secret.
    is_program = _NOT_PASSWORD.search(singular) and not (is_upper and joined == "sshpass")
    is_password = _PASSWORD.search(singular) and not is_program
    if is_password or _CREDENTIAL.search(joined.removesuffix("s")):
        return Hint.CREDENTIAL if singular == last else Hint.UNLESS_NUMBER
    if singular.endswith(("secret", "credential", "cred")):
        if qualifier in _REFERENCES or (last == "secret" and qualifier in _HELD_IN_SECRETS):
            return Hint.IF_RANDOM
        return Hint.UNLESS_NUMBER if is_upper else Hint.UNLESS_NAME
    is_variable = is_upper and last in ("key", "salt") and qualifier not in {"", *_STRUCTURE_KEYS}
    if last in ("dsn", "pat") or is_variable:
        return Hint.UNLESS_NUMBER
    return Hint.IF_RANDOM if _SOMETIMES_SECRET.search(last) else None


def _by_earlier_word(words: list[str], is_upper: bool) -> Hint:
    """Judge `PASSWORD_MYSQL` or `tokenReviewer`, whose last word says nothing."""
    if words[-1] == "id":
        # Vault's secret ID and AWS's access key ID are each half of a login.
        return Hint.IF_RANDOM if "secret" in words or "access" in words else Hint.SETTING
    if is_upper and not {"password", "passwd", "pwd", "secret"}.isdisjoint(words):
        return Hint.UNLESS_NUMBER
    is_mentioned = _SECRET_WORD.search("".join(words)) or not {"pass", "pw"}.isdisjoint(words)
    return Hint.IF_RANDOM if is_mentioned else Hint.NONE
