"""Advice on running times in words and as a page."""
