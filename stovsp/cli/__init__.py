"""Arguments, progress and exit codes. The only package that prints."""
