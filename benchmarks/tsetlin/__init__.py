"""Tsetlin machine benchmarks: ``python -m benchmarks.tsetlin``."""
