"""The Cox partial likelihood, its solvers and the baseline hazard: arrays in, arrays out."""
