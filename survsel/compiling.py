"""The one way kernels are compiled."""

import inspect
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit
from numba.extending import is_jitted

# Sums may be reordered so that loops vectorise; NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "no_cfunc_wrapper": True,
}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile ``function`` on first use and keep the result on disk wherever a folder is writable."""
    # numba's cache notices changes to a kernel's own file only. The files of imported kernels enter through its name.
    files = {inspect.getfile(other.py_func) for other in function.__globals__.values() if is_jitted(other)}
    for file in sorted(files - {inspect.getfile(function)}):
        function.__qualname__ += f"_{zlib.crc32(Path(file).read_bytes()):x}"
    try:
        return njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # numba found no writable folder
        return njit(**_OPTIONS)(function)
