"""The initial conditions of the built-in systems."""
