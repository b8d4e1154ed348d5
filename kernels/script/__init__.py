"""The Taichi side of hosting a user's script."""
