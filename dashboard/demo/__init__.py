"""Example plans for `topoplan serve --demo`."""
