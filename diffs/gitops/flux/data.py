"""Read the ConfigMaps and Secrets that variables and values come from.

A value that is encrypted, or that an operator fetches, becomes an unknown value. Its tag changes
exactly when what Git says about it changes.
"""

import base64
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Final

from diffs.gitops.flux.reading import Reading, address_in
from diffs.gotemplate.unknown import MARKER, tagged
from diffs.load.excerpt import Excerpt
from diffs.model.resource import Address, Resource
from diffs.model.values import Json, as_list, as_map, canonical, dig
from diffs.secrets.sops import CIPHERTEXT

# The objects from which an operator makes a Secret.
_MAKERS: Final = (("external-secrets.io", "ExternalSecret"), ("bitnami.com", "SealedSecret"))
_ACTION: Final = re.compile(r"\{\{.*?\}\}")


@dataclass(frozen=True)
class Entry:
    text: str = field(repr=False)
    is_secret: bool
    where: Excerpt = field(repr=False)


@dataclass(frozen=True)
class Data:
    entries: dict[str, Entry]
    # Set if the object may have keys that Git does not show: what stands for their values.
    others: str | None = None
    is_missing: bool = False


def read_data(reading: Reading, reference: Excerpt) -> tuple[Address, Data]:
    address = address_in(reference, "", reading.namespace)._replace(namespace=reading.namespace)
    if address.kind not in ("ConfigMap", "Secret"):
        raise reference.error("variables and values can only come from a ConfigMap or a Secret")
    remember = reading.repository.remember
    if found := reading.find(address):
        return address, remember(("flux data", found), partial(_written, found))
    if address.kind == "Secret" and (maker := _maker(reading, address)):
        reading.needs[maker] = None
        return address, remember(("flux data", maker), partial(_made, maker))
    if reference["optional"].value is not True:
        reading.missing.add(address)
    return address, Data({}, tagged(*address), is_missing=True)


def without_ciphertext(text: str) -> str:
    return CIPHERTEXT.sub(lambda found: tagged(found[0]), text) if "ENC[" in text else text


def entry_at(where: Excerpt) -> Entry:
    """Read a text of an object. It is secret if a build made it from a secret."""
    text = str(where.value if where.value is not None else "")
    return Entry(without_ciphertext(text), text in (where.resource.secret_fields or ()), where)


def _written(resource: Resource) -> Data:
    top, is_secret = Excerpt.of(resource), resource.kind == "Secret"
    entries = {}
    for section in ("data", "stringData") if is_secret else ("data",):
        for key in as_map(top[section].value):
            entry = entry_at(top[section][key])
            text = _decoded(entry.text) if is_secret and section == "data" else entry.text
            entries[key] = Entry(text, is_secret or entry.is_secret, entry.where)
    if "sops_mac" in entries:  # A generator read an encrypted env file.
        entries = {key: entry for key, entry in entries.items() if not key.startswith("sops_")}
    return Data(entries)


def _decoded(text: str) -> str:
    if MARKER in text:
        return tagged(text)
    try:
        data = base64.b64decode("".join(text.split()), validate=True)
    except ValueError:
        return tagged(text)
    return without_ciphertext(data.decode(errors="replace"))


def _maker(reading: Reading, secret: Address) -> Resource | None:
    repository = reading.repository
    for one in (one for kind in _MAKERS for one in repository.find_all(*kind, secret.name)):
        name = dig(one.body, "spec", "target", "name") or one.name
        if name == secret.name and repository.namespace_of(one) == secret.namespace:
            return one
    return None


def _made(maker: Resource) -> Data:
    spec = Excerpt.of(maker)["spec"]
    if maker.kind == "SealedSecret":
        sealed = spec["encryptedData"]
        keys = as_map(sealed.value)
        return Data({key: Entry(tagged(keys[key]), True, sealed[key]) for key in keys})
    store, template = spec["secretStoreRef"].value, spec["target"]["template"]
    bulk = [store, spec["dataFrom"].value]
    entries = {
        str(item["secretKey"].value): Entry(_tag(store, item.value), True, item)
        for item in spec["data"]
    }
    templated = dict(_templated(template["data"], entries, bulk))
    others = [*as_list(template["templateFrom"].value)]
    if not (templated or others) or template["mergePolicy"].value == "Merge":
        templated, others = entries | templated, [*others, *as_list(spec["dataFrom"].value)]
    return Data(templated, _tag(store, others) if others else None)


def _templated(data: Excerpt, fetched: dict[str, Entry], bulk: Json) -> Iterator[tuple[str, Entry]]:
    def unknown(action: re.Match[str]) -> str:
        used = [entry.text for key, entry in fetched.items() if key in action[0]]
        return _tag(action[0], used or bulk)

    for key, text in as_map(data.value).items():
        yield key, Entry(_ACTION.sub(unknown, str(text)), True, data[key])


def _tag(*values: Json) -> str:
    return tagged(canonical(values))
