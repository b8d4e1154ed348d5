"""What can be simulated. A folder that lists `MODELS` is one kind of simulation; the others are what kinds share."""
