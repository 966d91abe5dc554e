"""Figures from stored results. Importing these modules does not import matplotlib; drawing does."""
