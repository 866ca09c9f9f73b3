"""The `survsel` program, also run as ``python -m survsel``."""

import os
import sys
from io import TextIOWrapper

from survsel.cli.main import main
from survsel.garbage import collect_rarely


def run() -> None:
    # R on Linux puts the system's libraries first, which hands a pyenv or conda Python the wrong libpython.
    folders = os.environ.get("LD_LIBRARY_PATH", "").split(":")
    own = [folder for folder in folders if not folder.startswith("/usr/lib")]
    if "R_HOME" in os.environ and own != folders:
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {"LD_LIBRARY_PATH": ":".join(own)})
    if isinstance(sys.stdout, TextIOWrapper):  # a name that the console cannot spell must not end the run
        sys.stdout.reconfigure(errors="backslashreplace")
    collect_rarely()
    main(prog_name="survsel")


if __name__ == "__main__":
    run()
