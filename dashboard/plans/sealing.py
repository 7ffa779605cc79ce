"""Keep the name under which version 0.2.0 pickled a shard's result, for plans in progress."""

from dashboard.plans.jobs.shard_results import ShardResult as Share

__all__ = ["Share"]
