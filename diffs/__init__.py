"""topoplan's engine. `diffs.api` is its public surface; everything else may change."""
