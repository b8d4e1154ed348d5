"""The live picture, and what is drawn over it."""
