"""Back-tests: refit on earlier days, and score on the next ones."""
