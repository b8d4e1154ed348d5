"""Kernels for raymarched scenes."""
