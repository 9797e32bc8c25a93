"""Fit mixtures of normal and of Poisson distributions."""
