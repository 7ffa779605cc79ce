"""Find the encrypted values that an edited variable may be in. Flux decrypts, then substitutes."""

from collections.abc import Iterator

from diffs.gitops.flux.variables import is_opted_out, names_used_in
from diffs.load.follower import Repository
from diffs.load.text import peek_text
from diffs.load.trees import MANIFEST_SUFFIXES
from diffs.model.paths import leaves
from diffs.model.resource import Resource
from diffs.secrets.sops import CIPHERTEXT, is_encrypted


def may_use(resource: Resource, name: str) -> bool:
    return any(size >= len(f"${{{name}}}") for size in _text_sizes(resource))


def is_used_in_clear(repository: Repository, name: str) -> bool:
    def names() -> set[str]:
        tree, top = repository.top.tree, repository.top.path
        files = (p for p in tree.walk(top) if p.endswith(MANIFEST_SUFFIXES) and tree.is_file(p))
        return {name for file in files for name in names_used_in(peek_text(tree.peek(file)))}

    return name in repository.remember("flux variables in clear", names)


def _text_sizes(resource: Resource) -> Iterator[int]:
    """Yield the size of each encrypted text, which is that of its ciphertext."""
    if not is_encrypted(resource.body) or is_opted_out(resource):
        return
    # A Secret's data is still base64 when Flux substitutes.
    skipped = ("sops", "data") if resource.kind == "Secret" else ("sops",)
    for path, value in leaves(resource.body):
        if path[0] not in skipped and CIPHERTEXT.fullmatch(str(value)) and "type:str" in value:
            encoded = value.partition("data:")[2].partition(",")[0]
            yield len(encoded.rstrip("=")) * 3 // 4
