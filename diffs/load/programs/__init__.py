"""Run other programs confined, and clean up after them."""
