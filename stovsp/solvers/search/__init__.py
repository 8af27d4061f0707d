"""Simulated annealing within limits that no flow can hold. `improve` is the way in."""
