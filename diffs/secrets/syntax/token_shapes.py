"""Find secrets that show what they are: vendors' tokens, private keys, password hashes.

A scanner library would know more vendors. docs/performance.md has what the libraries cost.
"""

from collections.abc import Iterator
from typing import Final

from diffs.model.lazy_regex import lazy
from diffs.secrets.names import names_identifier
from diffs.secrets.syntax.spans import Span
from diffs.secrets.values import is_generated, looks_random

# A token is its vendor's prefix and at least 20 more characters, some of them random.
_PREFIXES: Final = {
    "GitHub": "gh[pousr]_|github_pat_",
    "GitLab": "gl(?:pat|rt|dt|ptt|cbt|agent|oas)-",
    "Slack": "xox[abeprs]-|xapp-",
    "Stripe": "[sr]k_(?:live|test)_|whsec_",
    "OpenAI, Anthropic": "sk-",
    "Google": r"AIza|GOCSPX-|ya29\.",
    "Vault": r"hv[sbr]\.",
    "Grafana": "glsa_|glc_",
    "Package registries": "npm_|pypi-|dckr_pat_|rubygems_|AKCp|hf_",
    "SendGrid": r"SG\.",
    "DigitalOcean": "do[opr]_v1_",
    "Tailscale": "tskey-",
    "age": "AGE-SECRET-KEY-",
    "Shopify": "shp(?:at|ca|pa|ss)_",
    "Databricks": "dapi(?=[0-9a-f]{32})",
    "Doppler, 1Password, Pulumi": r"dp\.(?:st|pt|sa)\.|ops_(?=ey)|pul-",
    "New Relic, Sentry, Sonar": "NRAK-|sntry[su]_|sq[uap]_",
    "Terraform Cloud": r"[A-Za-z0-9]{14}\.atlasv1\.",
    "Telegram": r"(?:bot)?\d{8,10}:AA",
    "JSON Web Token": r"eyJ[\w-]{10,}+\.(?=eyJ)",
}
_OTHER_SHAPES: Final = (
    r"(?:AKIA|ASIA)[A-Z2-7]{16}\b",  # An AWS access key ID
    r"\$(?:2[abxy]|apr1|[156y]|argon2i?d?|scrypt)\$[\w./$=,+]{20,}",  # A password hash
    r"SCRAM-SHA-256\$\d+:[\w+/=$:]{20,}|md5[0-9a-f]{32}\b",  # PostgreSQL's, as PgBouncer lists them
)
_PREFIXED: Final = rf"(?:{'|'.join(_PREFIXES.values())})[\w.=-]{{19,}}[\w=-]"
_TOKEN = lazy(rf"(?:(?<![A-Za-z0-9])|(?<=\\n))(?:{'|'.join((_PREFIXED, *_OTHER_SHAPES))})")
_SHORTEST: Final = 20
_SOPS = lazy(r"ENC\[(?![a-z0-9_]+@)[^\[\]\n]+\]")
_PRIVATE_KEY = lazy(
    r"BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn])*+((?:[^-]|-(?!---))++)"
)
_BASE64 = lazy(r"[A-Za-z0-9+/]{16}")
_HEADER = lazy(r"\b(?:[Bb]earer|Basic) ([\w.~+/=-]{8,})")
# A word of a command or a file, with what stands before it on its line.
_LONG_WORD = lazy(r"""(?<=[ \t="'>:,])[A-Za-z0-9]{20,64}(?=[\s"',;<&)]|\Z)""")
_NAME_BEFORE = lazy(r"([\w./-]+)[^\w\n]+\Z")


def token_shapes(text: str) -> Iterator[Span]:
    if len(text) >= _SHORTEST and looks_random(text):
        yield from (token.span() for token in _TOKEN.finditer(text) if _is_token(token[0]))
        yield from _generated_words(text)
    if "ENC[" in text:
        yield from (encrypted.span() for encrypted in _SOPS.finditer(text))
    if "PRIVATE KEY" in text:
        for key in _PRIVATE_KEY.finditer(text):
            if _BASE64.search(key[1]):
                yield key.start(1), key.start(1) + len(key[1].rstrip().removesuffix("\\n"))
    if "earer " in text or "Basic " in text:
        yield from (found.span(1) for found in _HEADER.finditer(text) if looks_random(found[1]))


def _generated_words(text: str) -> Iterator[Span]:
    """Find a generated password that only its place marks, as in `htpasswd -b file user WORD`."""
    for word in _LONG_WORD.finditer(text):
        if is_generated(word[0]):
            name = _NAME_BEFORE.search(text, max(word.start() - 80, 0), word.start())
            if name and not names_identifier(name[1]):
                yield word.span()


def _is_token(text: str) -> bool:
    """Rule out a name that only starts like a token, such as `sk-learn-model-server-canary`."""
    is_name = text.islower() and text.count("-") > 2 and not text.startswith(("xox", "xapp"))
    return looks_random(text) and not is_name
