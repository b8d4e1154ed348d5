"""One frame as a picture of any size, made in tiles."""
