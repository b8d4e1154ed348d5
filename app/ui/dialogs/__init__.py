"""Long jobs, each with a dialog and a process of its own."""
