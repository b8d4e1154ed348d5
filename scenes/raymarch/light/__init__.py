"""Traced light for shapes that the user writes: its parameters, its film and its oracle."""
