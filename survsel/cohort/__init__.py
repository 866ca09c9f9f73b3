"""Patients, their genes and their outcome, and every check on them."""
