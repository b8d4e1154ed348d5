"""The dump format: raw frames beside one file of metadata."""
