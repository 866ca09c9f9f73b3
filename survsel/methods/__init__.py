"""The estimators: the two selectors and the baselines."""
