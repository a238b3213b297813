"""The built-in conditions, one to a file."""
