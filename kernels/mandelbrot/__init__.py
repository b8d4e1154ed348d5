"""Kernels for the Mandelbrot set."""
