"""Find the secrets among a command's arguments: in a list, on a shell line, or in SQL."""

import re
from collections.abc import Iterator, Sequence
from typing import Final

from diffs.model.lazy_regex import lazy
from diffs.secrets.names import Hint, hint_of
from diffs.secrets.syntax.spans import Span
from diffs.secrets.values import is_secret

# The one-letter flags that take a password, after the word that gives them that meaning.
_PASSWORD_FLAGS: Final = {
    **dict.fromkeys(("login", "sshpass", "mongo", "mongosh", "mongodump", "mongorestore"), "-p"),
    **dict.fromkeys(("cqlsh", "cypher-shell", "rabbitmqadmin", "nodetool"), "-p"),
    **dict.fromkeys(("redis-cli", "valkey-cli"), "-a"),
    **dict.fromkeys(("ldapsearch", "ldapadd", "ldapmodify"), "-w"),
    **dict.fromkeys(("sqlcmd", "ipmitool", "mosquitto_pub", "mosquitto_sub"), "-P"),
}
_MYSQL: Final = frozenset({"mysql", "mysqladmin", "mysqldump", "mariadb", "mariadb-dump"})
_LOGIN_FLAGS: Final = frozenset({"-u", "--user", "--proxy-user", "--creds"})
_ATTACHED_LOGIN = lazy(r"(--(?:proxy-)?user=|--creds=|-u(?=\w))(.+)")
_FLAG = lazy(r"--?[A-Za-z][\w.-]+")
_IS_FLAG = lazy(r"--[a-z][a-z.-]*(=.*)?|-[A-Za-z]|&&|\|\|?|\\", re.DOTALL)
_WORD = lazy(
    r"""(?:\{\{ [^\n{}]{1,200}\}\}|\$\([a-z]+ [^\n()]{1,200}\)"""
    r"""|"(?:[^"\\\n]|\\.){0,2000}+"|'[^'\n]{0,2000}+'|\\[^\r\n]|[^\s\\])++"""
)
_LINE = lazy(r"(?:[^\n\\]|\\\r?\n|\\)++")
# `echo PASSWORD | docker login --password-stdin`, `echo user:PASSWORD | chpasswd`.
_PIPED = lazy(
    r"""echo (?:-\w )?(?P<quote>["']?)(?P<value>[^\n]{1,300}?)(?P=quote) ?\| ?"""
    r"(?:(?:sudo )?(?P<chpasswd>chpasswd)|[^|\n]{1,200}--password-stdin|passwd --stdin)"
)
# Commands and directives that take a password by its position. The group that matches holds it.
_WORD_OR_QUOTED: Final = (
    r"""(?:'([^'\n]+)'(?="?(?:[\s;]|\Z))|"([^"\n]+)"(?='?(?:[\s;]|\Z))"""
    r"""|((?:\$\([a-z]+ [^)\n]{1,200}\)|\{\{ [^\n]{1,200}?\}\}|\S)++))"""
)
_BY_POSITION = lazy(
    r"""(?i:IDENTIFIED (?:WITH \w+ )?BY (?:'((?:[^'\n]|'')+)'|"([^"\n]+)")"""
    r"|\bPASSWORD ?\(?'((?:[^'\n]|'')+)')"
    r"|(?:htpasswd -(?=\w{0,7}b)(?:[a-mo-zA-Z]{1,8} \S++|(?=\w{0,7}n)\w{1,8}) \S++ "
    r"|mc (?:alias set|config host add) \S+ \S+ \S+ |(?:add_user|change_password) \S+ "
    r"|vault login (?![-\w]+=|-)|stats auth [\w.-]+:"
    r"|-pass(?:in|out|word)? pass:|\buser \S+ on (?:\S+ ){0,9}?>"
    rf"|\bmachine \S+\s+login \S+\s+password ){_WORD_OR_QUOTED}"
)
_POSITION_WORDS: Final = ("identified", "pass", "mc ", "add_user", "stats auth", "user ", "vault ")
_LITERAL = lazy(rf"""--from-literal[= ]["']?[\w.-]+={_WORD_OR_QUOTED}""")


def secret_arguments(words: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Yield the index of each word that holds a secret, and where in that word it starts."""
    programs: set[str] = set()
    previous = ""
    for index, word in enumerate(words):
        if previous.startswith("-") and not _IS_FLAG.fullmatch(word):
            start = _after_flag(previous, word, programs)
            if start is not None:
                yield index, start
        if attached := _ATTACHED_LOGIN.fullmatch(word):
            start = _after_flag("-u", attached[2], programs)
            if start is not None:
                yield index, len(attached[1]) + start
        is_attached = word.startswith("-p") and not _MYSQL.isdisjoint(programs)
        if is_attached and is_secret(_unquoted(word[2:]), Hint.CREDENTIAL):
            yield index, 2
        if word in ("&&", "||", "|", ";"):
            programs.clear()
        elif (program := word.rpartition("/")[2]) in _PASSWORD_FLAGS or program in _MYSQL:
            programs.add(program)
        previous = word


def _after_flag(flag: str, word: str, programs: set[str]) -> int | None:
    value = _unquoted(word)
    if flag in _LOGIN_FLAGS and ":" in value:
        user, _, password = value.partition(":")
        is_owner = password.isdigit() or password == user  # `--user 1000:1000`
        return (
            word.index(":") + 1 if is_secret(password, Hint.CREDENTIAL) and not is_owner else None
        )
    if any(_PASSWORD_FLAGS.get(program) == flag for program in programs):
        hint = Hint.CREDENTIAL
    else:
        hint = hint_of(flag) if _FLAG.fullmatch(flag) else Hint.NONE
    return 0 if is_secret(value, hint) else None


def in_commands(text: str) -> Iterator[Span]:
    has_position = any(map(text.lower().__contains__, _POSITION_WORDS))
    positional = list(_BY_POSITION.finditer(text)) if has_position else []
    if "create secret" in text:
        positional += _LITERAL.finditer(text)
    for found in positional:
        start, end = found.span(found.lastindex or 0)
        if is_secret(text[start:end].rstrip("\"';"), Hint.CREDENTIAL):
            yield start, end
    if "echo " in text and "|" in text:
        for piped in _PIPED.finditer(text):
            start, end = piped.span("value")
            start += piped["value"].find(":") + 1 if piped["chpasswd"] else 0
            if is_secret(text[start:end], Hint.CREDENTIAL):
                yield start, end
    if " " not in text or "-" not in text:
        return
    for line in _LINE.finditer(text):
        if " -" in line[0] or line[0].startswith("-"):
            yield from _in_line(text, *line.span(), is_quoted=False)


def _in_line(text: str, start: int, end: int, is_quoted: bool) -> Iterator[Span]:
    words = list(_WORD.finditer(text, start, end))
    for index, offset in secret_arguments([word[0] for word in words]):
        word = words[index]
        quote = int(_unquoted(word[0]) != word[0])
        yield word.start() + max(offset, quote), word.end() - quote
    for word in () if is_quoted else words:
        if " -" in word[0]:  # `sh -c "mysql -p..."`
            opening = min(at for mark in "\"'({\\" if (at := word[0].find(mark)) >= 0)
            yield from _in_line(text, word.start() + opening + 1, word.end() - 1, is_quoted=True)


def _unquoted(word: str) -> str:
    is_quoted = len(word) > 1 and word[0] == word[-1] and word[0] in "\"'"
    return word[1:-1] if is_quoted else word
