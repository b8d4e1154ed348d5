"""Compiling kernels while others run.

Taichi holds the GIL as it compiles. So another process compiles, and a thread loads the result by calls that release
the GIL. Such a kernel has arguments of 32 bits, and is one loop over its last, a span of threads. A back end's module
has `export`, for the other process, and `load`.
"""
