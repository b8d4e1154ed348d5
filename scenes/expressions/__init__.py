"""The small language in which users write conditions and shapes."""
