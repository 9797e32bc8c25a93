"""Fits under constraints."""
