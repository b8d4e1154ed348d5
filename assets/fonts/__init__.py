"""The font of the solid text()."""
