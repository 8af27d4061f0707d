"""Suggested changes in words and as a page."""
