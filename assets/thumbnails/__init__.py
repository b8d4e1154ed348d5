"""A picture of each preset, for the gallery."""
