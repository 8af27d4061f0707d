"""Improve a schedule on its simulated cost, by the oracle."""
