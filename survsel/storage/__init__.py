"""CSV and JSON files that appear whole or not at all."""
