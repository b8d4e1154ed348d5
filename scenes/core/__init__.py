"""The interface that every simulation implements, and the runner that drives it. Importing its modules loads Taichi."""
