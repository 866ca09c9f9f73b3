"""The analyses that users call: each joins cohorts, methods and evidence into a result."""
