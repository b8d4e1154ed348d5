"""Kernels that move bodies through time."""
