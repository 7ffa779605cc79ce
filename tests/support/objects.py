"""Small objects for tests to edit, and random JSON values."""


def named(api_version, kind, name, **rest):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **rest}


def config_map(name="settings", **data):
    return named("v1", "ConfigMap", name, data=data)


def secret(name="credentials", **texts):
    return named("v1", "Secret", name, stringData=texts)


def env(**values):
    return [{"name": name, "value": value} for name, value in values.items()]


def deployment(name="web", replicas=2, pod=None, **container):
    labels = {"app": name}
    containers = [{"name": "app", "image": "example.com/web:1", **container}]
    template = {"metadata": {"labels": labels}, "spec": {"containers": containers, **(pod or {})}}
    spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
    return named("apps/v1", "Deployment", name, spec=spec)


TRICKY_TEXTS = [
    *[
        "",
        " ",
        "y",
        "No",
        "~",
        "null",
        "<<",
        "=",
        "-",
        "- a",
        "--flag",
        "? a",
        "a: b",
        "a:",
        "a #b",
    ],
    *["1", "1.0", "1e3", "0644", "0o17", "0x1F", "1_000", "08", "12:30", "2024-01-15", "1234e56"],
    *[
        ".inf",
        "100m",
        "128Mi",
        "0b11",
        "1.2.3",
        "*a",
        "&a",
        "!a",
        "{a}",
        "[a]",
        "'",
        '"',
        "%",
        "@a",
    ],
    *["a\n", "a\nb", "a\n\n", "\na", " a\nb", "a \n b ", "\n", "\ta\nb", "a\n\t\n", "a\n  ", "---"],
    *[
        "a\r\nb",
        "\x1b[31m",
        "\x85",
        "\u2028",
        "\ufeff",
        "é☃😀",
        "\xa0",
        "a\n---\nb",
        "#",
        "|",
        "k" * 1100,
    ],
]


def random_value(rng, depth=3):
    kind = rng.randrange(8 if depth else 4)
    if kind < 2:
        return rng.choice(TRICKY_TEXTS)
    if kind < 4:
        return rng.choice([None, True, False, 0, 1, -7, 0.5, 1e-7, 1e30, 2**63 - 1])
    if kind == 4:
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(5))]
    if kind == 5:
        names = rng.sample("abcde", rng.randrange(5))
        return [{"name": name, "value": random_value(rng, depth - 1)} for name in names]
    keys = rng.choices(["a", "b", "__c", rng.choice(TRICKY_TEXTS)], k=rng.randrange(5))
    return {key: random_value(rng, depth - 1) for key in keys}


def mutated(rng, value):
    """A copy with one random edit somewhere inside."""
    if isinstance(value, dict) and value and rng.random() < 0.9:
        key = rng.choice(list(value))
        rest = {k: v for k, v in value.items() if k != key}
        return rest if rng.random() < 0.15 else rest | {key: mutated(rng, value[key])}
    if isinstance(value, list) and value and rng.random() < 0.9:
        items = list(value)
        item = items.pop(index := rng.randrange(len(items)))
        choice = rng.random()
        if choice < 0.6:
            items.insert(index, mutated(rng, item))
        elif choice < 0.85:
            items.insert(rng.randrange(len(value)), item)
        return items
    return random_value(rng, 1)


def one_change(**change):
    """A Terraform plan."""
    entry = {
        "address": "a.b",
        "type": "a",
        "name": "b",
        "change": {"actions": ["update"], **change},
    }
    return {"format_version": "1.2", "resource_changes": [entry]}
