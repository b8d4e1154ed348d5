"""Help: the manual, read and searched in a window of its own."""
