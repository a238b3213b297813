"""The experiments of docs/beyond-the-paper.md."""
