"""Outlines and meshes, as shapes and walks both use them."""
