"""The language of shapes: from text to a tree of solids and operations."""
