"""Gravity in float64 NumPy. `forces` and `frames` ask whether a run was computed as written, and the rest how well."""
