"""Background work. The row is the truth; a Celery message carries only its id."""
