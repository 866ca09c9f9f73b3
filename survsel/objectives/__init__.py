"""Objectives: ``bind(X, y)`` gives a function from feature masks to losses."""
