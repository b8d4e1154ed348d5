"""Bookmarks and lessons in the window: keeping a moment, editing a lesson, and presenting it."""
