"""Named environments: who may see them, who must approve, and how to reach them."""
