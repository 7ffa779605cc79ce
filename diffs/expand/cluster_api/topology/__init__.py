"""Derives the objects that the topology controller makes from a Cluster and its ClusterClass."""
