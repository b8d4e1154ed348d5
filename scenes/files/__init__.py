"""Scenes as users name them: presets, scene files and other programs' files."""
