"""What a plan means for a reviewer, and what must be hidden from them."""
