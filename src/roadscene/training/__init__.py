"""Training every network with one loop. Needs the `torch` extra."""
