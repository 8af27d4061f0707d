"""The page for one day's schedule."""
