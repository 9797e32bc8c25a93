"""Numerical kernels. They have mathematical names, and know nothing of any method."""
