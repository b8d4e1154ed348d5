"""The stages that a frame passes through in the worker. None calls another: `pipeline` runs them in a line."""
