"""Files of bodies, as people and their programs save them."""
