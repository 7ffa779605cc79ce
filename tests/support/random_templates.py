"""Random templates in the language of text/template, without Sprig."""

DATA = {
    "text": "héllo",
    "empty": "",
    "number": -1234.5678,
    "yes": True,
    "no": False,
    "null": None,
    "list": ["a", 1.5, {"text": "in"}],
    "none": [],
    "map": {"text": "x", "map": {"number": 2.5}},
}
_ATOMS = [
    *(f".{key}" for key in DATA),
    *(".absent", ".absent.x", ".map.text", ".map.map.number", "$v", "$v.text", "$.text"),
    *("1", "-7", "0", "2.5", "1e6", "0x1F", "'x'", '"text"', '""', "`a\\b`", "true"),
]
_ARITIES = {
    **dict.fromkeys(("not", "len", "html", "js", "urlquery", 'printf "%v"'), 1),
    **dict.fromkeys(("eq", "ne", "lt", "ge", "and", "or", "index", "slice", "print", "println"), 2),
}


def random_template(chance):
    return "{{ $v := .map }}" + _body(chance, chance.choice([0, 1, 2]), in_loop=False)


def _pipeline(chance, depth):
    def argument():
        nested = depth and chance.random() < 0.3
        return f"({_pipeline(chance, depth - 1)})" if nested else chance.choice(_ATOMS)

    name = chance.choice([*_ARITIES, *[None] * 10])
    command = " ".join([name, *(argument() for _ in range(_ARITIES[name]))]) if name else argument()
    return command + chance.choice([*[""] * 12, " | not", " | print", " | or 0"])


def _body(chance, depth, in_loop):
    return "".join(_node(chance, depth, in_loop) for _ in range(chance.randint(1, 2)))


def _node(chance, depth, in_loop):
    roll = chance.random()
    if roll < 0.1:
        return f"{{{{ $v {chance.choice([':=', '='])} {_pipeline(chance, 1)} }}}}"
    if roll < 0.2 and in_loop:
        return chance.choice(["{{ break }}", "{{ continue }}"])
    if roll < 0.5 or not depth:
        left, right = chance.choice(["{{ ", " a {{- "]), chance.choice([" }}", " -}}\n"])
        return left + _pipeline(chance, 1) + right
    word = chance.choice(["if", "with", "range"])
    head = chance.choice(["", "", "$v := "]) + _pipeline(chance, 1)
    if word == "range":
        head = chance.choice(["", "$v := ", "$i, $v := "]) + chance.choice(
            ["$.list", "$.map", "$.none"]
        )
    body = _body(chance, depth - 1, in_loop or word == "range")
    other = chance.choice(["", "{{ else }}" + _body(chance, depth - 1, in_loop)])
    return f"{{{{ {word} {head} }}}}{body}{other}{{{{ end }}}}"
