"""Other programs' frames, of which nothing is known but their shape. No recipe can reach them."""
