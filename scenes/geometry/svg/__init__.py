"""Outlines from SVG, in the units of the drawing's view box. `reading.read` is the way in."""
