"""Fit linear models, and the geometric median."""
