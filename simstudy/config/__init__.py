"""From overrides and Hydra groups to a checked plan."""
