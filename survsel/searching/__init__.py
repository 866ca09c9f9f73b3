"""The search driver, and the search that adds local steps to it."""
