"""Data-generating processes and their truths."""
