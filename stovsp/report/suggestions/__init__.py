"""Suggested changes in words and as parts of a day's page."""
