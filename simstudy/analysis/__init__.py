"""From stored tallies to estimates, errors and verdicts."""
