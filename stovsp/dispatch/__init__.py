"""Re-planning on the day: the dispatchers, and the search behind `replan`."""
