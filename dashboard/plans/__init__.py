"""Accepts uploads, makes their plans in a worker, and stores and shows the results."""
