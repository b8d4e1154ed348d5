"""The processes behind the window. Taichi holds the GIL and can crash, so the window never loads it."""
