"""Telling whether two runs computed the same thing."""
