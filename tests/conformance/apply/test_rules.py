"""CEL rules, evaluated here and by a real kube-apiserver."""

import pytest

from diffs.merge.openapi import validate
from tests.support.live import Site

TEXT = {"type": "string", "maxLength": 64}
NUMBERS = {"type": "array", "maxItems": 8, "items": {"type": "integer"}}
ADDRESSES = ["10.1.2.3", "127.0.0.1", "169.254.0.1", "224.0.0.1", "255.255.255.255", "fe80::1"]
NETWORKS = ["10.0.0.0/8", "10.0.0.1/8", "2001:db8::/32", "2001:DB8:0::/32"]
# Each rule has values on both sides of it.
RULES = {
    "self.isSorted() && self.sum() < 5": [[1, 2], [2, 1], [2, 3], []],
    "ip(self).isGlobalUnicast()": ADDRESSES,
    "ip(self).isLinkLocalUnicast()": ADDRESSES,
    "ip.isCanonical(self)": ["2001:db8::1", "2001:DB8::1", "2001:db8:0:0:0:0:0:1"],
    "ip(self) == ip('2001:db8::1')": ["2001:DB8:0::1", "::1"],
    "isIP(self)": ["::1", "::ffff:1.2.3.4", "fe80::1%eth0", "01.2.3.4"],
    "isCIDR(self)": ["1.2.3.4/8", "1.2.3.4/08", "::ffff:1.2.3.4/120", "1.2.3.4"],
    "cidr(self) == cidr(self).masked()": NETWORKS,
    "cidr(self).ip().family() == 4": NETWORKS,
    "url(self).getQuery() == {'a': ['1', '']}": ["https://h/?a=1&a=", "https://h/?a=1"],
    "url(self).getHostname() == 'Web'": ["https://Web:1/", "https://web/"],
    "isURL(self)": ["https://a.example/b c", "https://a b/", "https://a:b/", "a.example", "/a"],
    "!format.uuid().validate(self).hasValue()": ["123e4567-e89b-12d3-a456-426614174000", "1"],
    "!format.date().validate(self).hasValue()": ["2026-02-28", "2026-02-30"],
    "!format.datetime().validate(self).hasValue()": ["2026-02-28T01:02:03Z", "2026-02-28"],
    "!format.byte().validate(self).hasValue()": ["YQ==", "YQ"],
    "!format.uri().validate(self).hasValue()": ["https://a.example", "a"],
    "!format.dns1123LabelPrefix().validate(self).hasValue()": ["web-", "web", "-", "Web-"],
    "quantity(self).add(1).isGreaterThan(quantity('1Ki'))": ["1024", "1023", "1k"],
    "self.matches('^[a-z]+$') && self.size() < 3": ["ab", "abc", "é"],
}
FIELDS = {
    f"f{number}": (NUMBERS if isinstance(values[0], list) else TEXT)
    | {"x-kubernetes-validations": [{"rule": rule}]}
    for number, (rule, values) in enumerate(RULES.items())
}


@pytest.fixture(scope="module")
def accepts(api_server):
    site = Site(api_server)
    crd = site.crd()
    schema = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    schema["properties"]["spec"]["properties"] = FIELDS
    site.install(crd)
    connection, path = site.connect(), f"/apis/{site.group}/v1/namespaces/{site.namespace}/widgets"
    return lambda **spec: connection.request("POST", path, body=site.widget("one", **spec)).ok


@pytest.mark.parametrize(("field", "rule"), list(zip(FIELDS, RULES, strict=True)), ids=RULES)
def test_a_rule_gets_the_servers_verdict(accepts, field, rule):
    verdicts = [validate(value, FIELDS[field]) for value in RULES[rule]]
    real = [accepts(**{field: value}) for value in RULES[rule]]
    assert [verdict.unevaluated for verdict in verdicts if verdict.unevaluated] == []
    assert [not verdict.problems for verdict in verdicts] == real
    assert set(real) == {True, False}
