"""Plans: submitting them, making them in a worker, and reading them back."""
