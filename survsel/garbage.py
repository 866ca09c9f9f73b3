"""Python's garbage collector, in the processes that are survsel's own: the command, and its workers."""

import atexit
import gc


def collect_rarely() -> None:
    """Libraries and figures make millions of objects that live to the end, so scanning them only costs time."""
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)  # the scan as Python exits takes a third of a second
