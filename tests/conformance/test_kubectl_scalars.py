import json
import random
import subprocess

from diffs.load.documents import parse_documents
from diffs.model.values import canonical
from diffs.report.yaml_lines import to_yaml
from tests.support.needs import program
from tests.support.objects import named, random_value


def read_by_kubectl(text):
    command = [program("kubectl"), "label", "--local", "-f", "-", "a=b", "-o", "json"]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=True)
    return parse_documents(done.stdout)[0].value["spec"]


def test_plain_scalars_mean_what_they_mean_to_kubectl():
    rng = random.Random(1)
    words = ["".join(rng.choices("0189+-._eExXoObB", k=rng.randrange(1, 6))) for _ in range(4000)]
    words += ["y", "Off", "tRue", "1e999", "12:30:45", "2024-01-15", str(2**63), "0x" + "F" * 17]
    lines = "".join(f"  k{number}: {word}\n" for number, word in enumerate(words) if word != "-")
    text = f"{to_yaml(named('example.com/v1', 'Thing', 'a'))}spec:\n{lines}"
    ours, theirs = parse_documents(text)[0].value["spec"], read_by_kubectl(text)
    differing = {words[int(k[1:])] for k in ours if json.dumps(ours[k]) != json.dumps(theirs[k])}
    assert not differing


def test_kubectl_reads_back_what_we_write():
    rng = random.Random(2)
    spec = {"values": [random_value(rng) for _ in range(600)]}
    text = to_yaml(named("example.com/v1", "Thing", "a", spec=spec))
    assert canonical(read_by_kubectl(text)) == canonical(spec)
