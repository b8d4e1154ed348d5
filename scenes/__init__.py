"""What can be simulated. Each folder here is one kind of simulation, and is found by its `MODELS`."""
