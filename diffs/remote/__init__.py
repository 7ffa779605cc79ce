"""Find the charts, repositories and files that a build needs from outside its input."""
