"""Questions in place of grids: where a method is worst, and where a measure reaches a target."""
