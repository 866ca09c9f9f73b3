"""From tables to a cohort: its genes, its patients and their outcome."""
