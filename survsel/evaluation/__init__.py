"""Held-out and external evidence for a gene list."""
