"""Bodies, their orbits and their units, on the host."""
