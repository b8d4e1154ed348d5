"""Simulations in one file, to watch and to copy."""
