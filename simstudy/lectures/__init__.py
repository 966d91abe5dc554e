"""Reproducing the two lectures: the one part of the core that may name a method family."""
