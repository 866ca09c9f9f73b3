"""The search driver, and the screening and refinement around it."""
