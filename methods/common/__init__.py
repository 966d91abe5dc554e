"""What the families share: input checks, defaults, splits, ranks, scores, weights, calibration."""
