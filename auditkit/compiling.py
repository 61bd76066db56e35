"""How loops are compiled. Machine code is cached on disk, so only the first run pays for it."""

from numba import njit

# Checks for division by zero and a C entry point would slow both compiling and running.
compiled = njit(cache=True, error_model="numpy", no_cfunc_wrapper=True)
# For loops called only by other compiled code, which need no Python entry point either.
helper = njit(error_model="numpy", no_cfunc_wrapper=True, no_cpython_wrapper=True)
