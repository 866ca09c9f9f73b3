"""The frozen model: its formula, its file, and how it knows its training patients."""
