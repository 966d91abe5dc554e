"""Numerical tools that scenarios, methods and answers have in common."""
