"""The software behind a result."""

import platform
from importlib.metadata import version

from survsel import __version__

LIBRARIES = ("numpy", "scipy", "pandas", "numba", "scikit-learn", "scikit-survival", "lifelines")


def versions() -> dict[str, str]:
    return {"survsel": __version__, "python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
