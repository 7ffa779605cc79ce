"""Compare each composite before and after the edit, and report the changes."""
