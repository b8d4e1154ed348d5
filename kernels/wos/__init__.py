"""Kernels for walk on spheres."""
