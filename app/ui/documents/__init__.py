"""The user's files: opening, saving and reloading scenes, and the window's preferences."""
