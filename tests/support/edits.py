"""Random edits of a manifest, valid and not."""

from diffs.merge.builtin.table import struct
from diffs.merge.fields.shape import DEDUCED, LIST, MAP
from diffs.model.values import clone

WORDS = [
    "one",
    "two",
    "web",
    "http",
    "blue",
    "example.com/x:2",
    "Not valid!",
    "50%",
    "2Gi",
    "1500m",
]
NUMBERS = [0, 1, 2, 3, 10, 80, 700, 8080, -1]
AMOUNTS = ["1", "1000m", 0.5, "512Mi", "1.5Gi", "1073741824", "1e3", "0.0001", "2G"]
ODDITIES = [None, None, None, "", {}, [], 0, False, "7", 1.5]
# Never edited: identity, what the server owns, and fields behind a feature gate that is off.
LEFT_ALONE = {
    *("status", "managedFields", "uid", "resourceVersion", "generation", "selfLink", "namespace"),
    *("creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "generateName"),
    *("hostnameOverride", "restartPolicyRules", "fileKeyRef", "stopSignal", "tolerance"),
    *("clusterTrustBundle", "podCertificate", "nodeAllocatableUpdatePeriodSeconds"),
    # These would change what the server does with other objects.
    *("globalDefault", "scopes", "scopeSelector"),
}
GATED = {
    "apps.v1.RollingUpdateStatefulSetStrategy": {"maxUnavailable"},
    "coordination.v1.LeaseSpec": {"strategy", "preferredHolder"},
}


def edited(random, manifest, seed, shape):
    """A copy with one edit, which may be to restore something from `seed`."""
    manifest = clone(manifest)
    holder, original, shape = random.choice(list(_collections(manifest, seed, shape)))
    keys = [key for key in _keys(holder) if holder is not manifest or key not in _TOP]
    keys = [key for key in keys if key not in LEFT_ALONE]
    roll = random.random()
    if not keys or roll < 0.3:
        _add(random, holder, original, shape)
        return manifest
    key = random.choice(keys)
    if roll < 0.6:
        del holder[key]
    elif roll < 0.68:
        holder[key] = clone(random.choice(ODDITIES))
    elif isinstance(holder[key], list):
        random.shuffle(holder[key])
    else:
        holder[key] = _invent(random, shape, key, holder[key])
    return manifest


_TOP = ("apiVersion", "kind", "metadata")


def _keys(holder):
    return list(holder) if isinstance(holder, dict) else range(len(holder))


def _editable(shape):
    gated = GATED.get(shape.name, ())
    return [key for key in shape.fields if key not in LEFT_ALONE and key not in gated]


def _inner(shape, key):
    return shape.child(key) if isinstance(key, str) else shape.element or DEDUCED


def _collections(value, seed, shape):
    if isinstance(value, dict | list):
        seed = seed if type(seed) is type(value) else type(value)()
        yield value, seed, shape
        for key in _keys(value):
            twin = seed[key] if key in _keys(seed) else None
            if key not in LEFT_ALONE:
                yield from _collections(value[key], twin, _inner(shape, key))


def _add(random, holder, original, shape):
    if isinstance(holder, list):
        item = clone(random.choice(original)) if original else _invent(random, shape, 0)
        if isinstance(item, dict) and "name" in item and item in holder:
            item["name"] = random.choice(WORDS[:5])
        holder.insert(random.randint(0, len(holder)), item)
    elif (missing := [key for key in original if key not in holder]) and random.random() < 0.6:
        key = random.choice(missing)
        holder[key] = clone(original[key])
    else:
        choices = [key for key in _editable(shape) if key not in _TOP]
        key = random.choice(choices if choices and random.random() < 0.95 else WORDS[:3])
        holder[key] = _invent(random, shape, key)


def _invent(random, parent, key, like=None):
    shape = _inner(parent, key)
    if parent.name and (choices := struct(parent.name).enums.get(key)):
        return [random.choice(choices)] if shape.type == LIST else random.choice(choices)
    if shape.type == LIST:
        return [_invent(random, shape, 0)]
    if shape.type == MAP:
        names = _editable(shape) or WORDS[:3]
        wanted = [*(struct(shape.name).required if shape.name else ()), random.choice(names)]
        return {name: _invent(random, shape, name) for name in wanted}
    pools = {"boolean": [True, False], "quantity": AMOUNTS, "byte": ["AAEC", "eQ=="]}
    pools["int-or-string"] = NUMBERS + WORDS
    numeric = shape.type in ("int32", "integer", "number") or type(like) is int
    return random.choice(pools.get(shape.type) or (NUMBERS if numeric else WORDS))
