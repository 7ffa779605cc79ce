"""Work out who needs whom before and after an edit, and what the edit newly breaks."""
