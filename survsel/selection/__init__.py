"""The estimators and the frozen signature."""
