"""Make a plan in a worker, in shards if it is large, and store the result."""
