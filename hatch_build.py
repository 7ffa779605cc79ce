"""Leaves cel-expr-python and kcl-lib out of the requirements of a package that is built on musl.

They publish no musl wheel, and no environment marker names the C library.
"""

import platform
import sys

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class WithoutGlibcWheelsOnMusl(BuildHookInterface):
    def initialize(self, version, build_data):
        if sys.platform == "linux" and platform.libc_ver()[0] != "glibc":
            requirements = self.metadata.core.dependencies
            left_out = ("cel-expr-python", "kcl-lib")
            requirements[:] = [r for r in requirements if not r.startswith(left_out)]
