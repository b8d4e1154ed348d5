"""Saving a shape as a closed mesh of triangles."""
