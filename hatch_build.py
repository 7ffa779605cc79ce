"""Leaves cel-expr-python out of the requirements of a package that is built on musl.

It publishes no source and no musl wheel, and no environment marker names the C library.
"""

import platform
import sys

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class WithoutCelOnMusl(BuildHookInterface):
    def initialize(self, version, build_data):
        if sys.platform == "linux" and platform.libc_ver()[0] != "glibc":
            requirements = self.metadata.core.dependencies
            requirements[:] = [r for r in requirements if not r.startswith("cel-expr-python")]
