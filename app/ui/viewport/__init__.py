"""The live picture, what is drawn over it and round it, and taking it away as a file or a figure."""
