"""Recognise a value that says where a secret will come from: a variable, a template, a vault."""

from typing import Final

from diffs.model.lazy_regex import lazy

# The patterns are strict, since a random password may start with any of their characters.
_NAME = r"(?:[A-Z][A-Z0-9]*(?:_+[A-Z0-9]+)+|[A-Z]{2,}\d?|[a-z]{2,}(?:[_.:-]?[A-Za-z][a-z]+)*+\d?)"
# A default or a quoted literal in a template may be the secret itself.
_LITERAL_IN_ACTION = lazy(r"""\{\{-?\s*(?:b64enc\s+)?["'`][^{]|default\s+["'`][^"'`]""")
_OPENING = lazy(r"[${%`<]|__")
_FORMS: Final = (
    r"\$?\{\{[ .$-][^\n]{1,500}?\}\}",  # Go, Jinja, GitHub Actions
    rf"\$?\{{\{{{_NAME}(?:[ .(][^\n]{{0,500}}?)?\}}\}}",
    r"\$\$?\{(?:env:|file:)?[A-Za-z_/][\w./-]{1,200}(?::?[-=]|:\?[^}\n]*)?\}",
    r"\$\{(?:vault|secrets?|configmaps|file|dir|directory|ssm):[\w./:#-]{1,200}\}",  # Kafka
    rf"\$\{{\d\}}|#\{{(?:{_NAME}|(?:[A-Z][a-z]+){{2,}})\}}#?",  # A shell, Azure Pipelines
    rf"\$\$?\({_NAME}(?:\.[\w.-]+| [^\n]{{1,500}}?)?\)",  # Kubernetes, Tekton, a shell
    rf"`{_NAME} [^`\n]{{1,500}}`",
    r"\$\$?(?:[A-Z]{2,}[A-Z0-9]*(?:_+[A-Z0-9]+)*|[a-z]{2,}(?:[_.:-][A-Za-z]+)+)(?![\w$])",
    r"\$(?:\d|[a-z]*(?:[Pp]assword|[Pp]ass|[Tt]oken|[Ss]ecret|[Kk]ey))(?![\w$])",
    r"\$__(?:env|file|vault)\{[^}\n]{1,200}\}",  # Grafana
    rf"%\({_NAME}\)s|%{_NAME}%|%?\{{(?:\$|env[.:])?{_NAME}\}}|__{_NAME}__",
    r"<%=? [^\n]{1,500}?%>|#\{ENV[^}\n]{1,200}\}",  # Ruby
    r"<[A-Z][a-z]+(?: [A-Z][a-z]+)+>",  # A placeholder
    rf"<(?:path|secret):[^>\n]{{1,500}}>|<{_NAME}(?: [a-z]+)*>",  # argocd-vault-plugin
)
_REFERENCE = lazy("|".join(_FORMS))
_WHOLE_REFERENCE = lazy(
    r"(?:ref\+\w+|op|sm|berglas)://[^\n]+|vault:[\w./-]+#[\w.#-]+|arn:aws[\w-]*:\S+"
    r"|projects/[\w-]+/(?:secrets|locations)/\S+|@Microsoft\.KeyVault\(.+\)"
    r"|(?:os\.environ/|process\.env\.|env:|!env_var |!ENV )[A-Z][A-Z0-9_]+|!secret \w+"
    r"""|(?:os\.environ(?:\.get)?|os\.getenv|ENV)[\[(]["']\w+["'][\])]"""
    r"|[a-z][a-z0-9-]+@azurekeyvault|gcp:secretmanager:[\w/-]+|ENC\[[a-z0-9_]+@[\w./-]+\]"
    r"|file:/[\w./-]+|\*{3,}|={3,}|-{3,}"
)
# What may stand around references: `Bearer {{ .token }}`, `{{ .user }}:{{ .password }}`.
_GLUE = lazy(r"(?:Bearer|Basic|Token|ref|[-_./:@\s\"'])*+")


def without_references(text: str) -> str:
    """Put the word `ref` in place of each reference."""
    if not _OPENING.search(text) or _LITERAL_IN_ACTION.search(text):
        return text
    return _REFERENCE.sub("ref", text)


def is_reference(text: str) -> bool:
    """Tell whether a text holds references and nothing that could be a secret beside them."""
    if _WHOLE_REFERENCE.fullmatch(text):
        return True
    rest = without_references(text)
    return rest != text and bool(_GLUE.fullmatch(rest))
