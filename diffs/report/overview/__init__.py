"""Everything above the diffs on the review page, as JSON of bounded size."""
