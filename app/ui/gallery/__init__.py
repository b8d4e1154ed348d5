"""The gallery: a page of the presets, the lessons and the user's own files."""
