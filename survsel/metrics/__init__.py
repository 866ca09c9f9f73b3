"""Folds and measures of how well risk scores predict survival."""
