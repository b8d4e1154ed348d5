"""Searching segments and triangles."""
