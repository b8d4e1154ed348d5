"""Kernels that paint bodies, and maps of systems."""
