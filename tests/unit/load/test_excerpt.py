import pytest

from diffs.load.excerpt import Excerpt
from diffs.model.errors import InputError
from diffs.model.provenance import Origin
from diffs.model.resource import Resource

SHAPE = {"name": str, "dependencies": [{"weight": int}]}


def chart(body):
    return Excerpt.of(Resource(body, Origin(file="Chart.yaml", line=1)))


def test_a_missing_field_is_none_and_has_no_items():
    missing = chart({"name": "web"})["dependencies"][0]["weight"]
    assert (missing.value, list(missing)) == (None, [])


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ({"name": 1}, "name must be text"),
        ({"dependencies": [{"weight": 2**63}]}, "dependencies[0].weight must be a whole number"),
        ({"nme": "web"}, "nme is not a known field"),
    ],
)
def test_a_wrong_shape_is_an_input_error_with_its_place(body, fault):
    with pytest.raises(InputError) as raised:
        chart(body).check(SHAPE, True, "the chart")
    assert str(raised.value) == f"Chart.yaml:1: the chart: {fault}"
