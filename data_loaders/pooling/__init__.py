"""From several cohorts to one: the same genes, outcome and clinical columns, and each patient once."""
