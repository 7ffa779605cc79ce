"""Background work. A job's state is a database row; a Celery message carries only its id."""
