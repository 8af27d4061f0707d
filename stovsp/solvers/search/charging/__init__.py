"""The garages and the calls at chargers of the vehicles in a search."""
