"""What is being watched, and the worker that makes it. These hold the window's state, and draw nothing."""
