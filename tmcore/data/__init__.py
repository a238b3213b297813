"""Rows and labels: where they come from, and which of them train, validate and test."""
