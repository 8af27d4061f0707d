"""A study in words, charts and a page."""
