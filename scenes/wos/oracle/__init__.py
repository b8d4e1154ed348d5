"""Walks in NumPy, which share no code with the kernels that they check."""
