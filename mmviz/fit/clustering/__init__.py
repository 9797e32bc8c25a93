"""Fit k-means and power k-means: starts, restarts, and fast steps for large data."""
