"""The search driver, and the local steps that can be brought into it."""
