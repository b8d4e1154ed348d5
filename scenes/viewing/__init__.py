"""What the window needs to show a scene and to let the user move through it."""
