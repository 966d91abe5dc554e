"""The LASSO: an exact solver, and its solution followed along a line."""
