"""GTFS feeds in, and new blocks back out."""
