"""Named cases that check a back end's arithmetic and primitives against host references."""
