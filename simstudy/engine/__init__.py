"""Carrying out a plan: workers, chunks, faults and resuming."""
