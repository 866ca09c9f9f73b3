"""Comparisons of optimizers, and the papers' experiments."""
