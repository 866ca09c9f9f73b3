"""The one way kernels are compiled.

numba's disk cache notices changes to a kernel's own file only, so kernels that call each other share a file.
"""

from collections.abc import Callable
from typing import Any

from numba import njit

# Sums may be reordered so that loops vectorise; NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "no_cfunc_wrapper": True,
}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile ``function`` on first use and keep the result on disk wherever a folder is writable."""
    try:
        return njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # numba found no writable folder
        return njit(**_OPTIONS)(function)
