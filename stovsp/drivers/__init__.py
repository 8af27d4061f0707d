"""Drivers' duties: work rules, pieces of work, the check, and the search that cuts blocks."""
