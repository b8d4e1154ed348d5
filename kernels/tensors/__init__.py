"""Kernels for the classic tensor workloads."""
