"""What the topology controller derives from a Cluster and its class."""
