"""Presets, palettes and the icon."""
