"""Locations as other programs keep them."""
