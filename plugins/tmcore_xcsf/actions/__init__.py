"""The built-in actions, one to a file."""
