"""The ``survsel`` command."""
