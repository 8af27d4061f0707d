"""The city generator, and every file that stovsp reads or writes."""
