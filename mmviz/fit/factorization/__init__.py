"""Nonnegative matrix factorization and multidimensional scaling."""
