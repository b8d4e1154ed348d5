"""The path tracer, which gives a sculpted frame's radiance in either tier."""
