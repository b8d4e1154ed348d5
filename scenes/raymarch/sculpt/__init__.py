"""The scene whose shape the user writes."""
