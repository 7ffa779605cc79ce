"""What controllers would derive from the submitted objects."""
