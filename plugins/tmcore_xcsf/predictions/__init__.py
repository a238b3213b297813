"""The built-in predictions, one to a file."""
