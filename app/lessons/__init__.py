"""Bookmarks, and the lessons that are made of them: what they keep, and their file."""
