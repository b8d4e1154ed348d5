"""Turning a scene or a dump into files: frames, movies and stills."""
