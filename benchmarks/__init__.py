"""Timings beside peers, and the benchmark of held-out prediction."""
