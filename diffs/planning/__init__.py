"""From files and a baseline to a Plan."""
