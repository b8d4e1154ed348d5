"""From a tree of shapes, at one time, to the tape that the kernels interpret."""
