"""``python -m survsel`` is the ``survsel`` command."""

from survsel.cli.main import main

main(prog_name="survsel")
