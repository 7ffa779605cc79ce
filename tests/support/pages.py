"""Inputs for tests of the review page, and a way to read HTML as a browser would."""

from html.parser import HTMLParser

MARKUP = "</p><img src=x onerror=alert(1)>\"'&amp;"


def config_map(name, /, **data):
    metadata = {"name": name, "namespace": "shop"}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}


def secret(name, /, **values):
    metadata = {"name": name, "namespace": "shop"}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": values}


def deployment(name, image="shop/web:1.4", replicas=2, **env):
    variables = [{"name": key, "value": value} for key, value in env.items()]
    pod = {"containers": [{"name": "app", "image": image, "env": variables}]}
    template = {"metadata": {"labels": {"app": name}}, "spec": pod}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "namespace": "shop"},
        "spec": {
            "replicas": replicas,
            "selector": {"matchLabels": {"app": name}},
            "template": template,
        },
    }


def long_file(lines, edited=lambda _: False):
    return "".join(f"key{n} = {'new' if edited(n) else 'old'}\n" for n in range(lines))


def marked_up(version):
    """Objects with markup wherever a user can put text."""
    odd = {"apiVersion": "example.com/v1", "kind": "Odd", "metadata": {"name": "<b>odd"}}
    return [
        config_map("one", note=f"{MARKUP} {version}"),
        config_map(MARKUP, note=version),
        *(odd | {"metadata": {"name": n}, "spec": {MARKUP: f"{MARKUP}{version}"}} for n in "abc"),
        odd | {"spec": {"n": version}},
        deployment("web", image=f"{MARKUP}:{version}"),
    ]


class Element:
    def __init__(self, tag, attributes=()):
        self.tag, self.attributes, self.children = tag, dict(attributes), []

    def __getitem__(self, name):
        return self.attributes[name]

    @property
    def text(self):
        return "".join(c if isinstance(c, str) else c.text for c in self.children)

    def walk(self):
        for child in self.children:
            if isinstance(child, Element):
                yield child
                yield from child.walk()

    def all(self, selector):
        """Descendants by `tag`, `.class` or `#id`, with spaces between levels."""
        first, _, rest = selector.partition(" ")
        found = [element for element in self.walk() if first in element._names()]
        return [inner for element in found for inner in element.all(rest)] if rest else found

    def texts(self, selector):
        return [" ".join(element.text.split()) for element in self.all(selector)]

    def _names(self):
        classes = (f".{name}" for name in self.attributes.get("class", "").split())
        return {self.tag, f"#{self.attributes.get('id')}", *classes}


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.open = [Element("document")]

    def handle_starttag(self, tag, attrs):
        element = Element(tag, attrs)
        self.open[-1].children.append(element)
        if tag not in ("meta", "link", "input", "img", "br"):
            self.open.append(element)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, data):
        self.open[-1].children.append(data)


def parse(html):
    """Fails on a tag that is closed out of order, or never."""
    parser = _Parser()
    parser.feed(html if isinstance(html, str) else html.decode())
    (document,) = parser.open
    return document
