import pytest

from tests.support.compositions import converged
from tests.support.plans import plan_of


@pytest.fixture(params=["base", "snapshot", "snapshot without owners"])
def edit(request):
    """Plans `new` against what `old` left behind. Every kind of baseline must agree."""

    def plan(old, new, status=None):
        if request.param == "base":
            return plan_of(new, base=old)
        current = converged(old, status, owned=request.param == "snapshot")
        return plan_of(new, current=current)

    return plan
