"""A back-test in words and as a page."""
