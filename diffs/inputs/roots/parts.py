"""Hold the pieces that a scope is built from: roots and plain files."""

from dataclasses import dataclass, field
from functools import cached_property

from diffs.inputs.sides.builds import TooManyObjectsError
from diffs.inputs.sides.files import read_found_file, read_named_file
from diffs.inputs.sides.side import Side
from diffs.inputs.submission import Submission
from diffs.load.helm.names import HELM
from diffs.load.renderer import BuildRequest, Reach
from diffs.load.trees import Source
from diffs.model.errors import InputError, on_side


@dataclass(eq=False)
class Part:
    """A root, or a plain file. It is built at most once, and only when asked."""

    side: Side
    path: str
    # None for a plain file.
    renderer: str | None = None
    # Whether the user named the part, and did not just name a folder above it.
    is_named: bool = False
    # Whether the plan has a base that lacks this chart.
    is_new: bool = False
    # Not a cached_property, which before Python 3.12 lets only one part be built at a time.
    _outcome: Submission | InputError | None = field(default=None, init=False)

    @cached_property
    def reach(self) -> Reach:
        if self.renderer is None:
            return Reach(frozenset([self.side.tree.resolve("/", self.path[1:]) or self.path]))
        return self.side.builds.reach(self._request)

    @property
    def built(self) -> Submission:
        """Give the objects, or none if the part failed."""
        return self._result if isinstance(self._result, Submission) else Submission()

    @property
    def is_chart(self) -> bool:
        """Tell whether this is a Helm chart: the one root that also reads values from elsewhere."""
        return self.renderer == HELM

    @property
    def is_built(self) -> bool:
        return self._outcome is not None

    @property
    def error(self) -> InputError | None:
        return self._result if isinstance(self._result, InputError) else None

    @property
    def _lacks_values(self) -> bool:
        return self.is_chart and not self.side.builds.options.charts.values

    @property
    def _request(self) -> BuildRequest:
        source, builds = Source(self.side.tree, self.path), self.side.builds
        if not self.is_chart:
            return BuildRequest(source, self.renderer)
        options = builds.options
        return options.charts.settings(builds.side, options.namespace, self.is_new).request(source)

    @property
    def _result(self) -> Submission | InputError:
        if self._outcome is None:
            self._outcome = self._build()
        return self._outcome

    def _build(self) -> Submission | InputError:
        builds = self.side.builds
        try:
            with on_side(builds.side):
                if self.renderer is None:
                    read = read_named_file if self.is_named else read_found_file
                    return read(self._request.source, builds)
                built = builds.build(self._request)
        except TooManyObjectsError:
            raise
        except InputError as error:
            if self._lacks_values and "nil pointer" in error.cause:
                error.cause += "; the chart got no values, so give yours with --values and --set"
            return error
        return Submission(built.resources, [], built.diagnostics, built.secrets)
