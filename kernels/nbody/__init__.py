"""Kernels for bodies under gravity."""
