"""Scoring and comparing plans, and the four jobs that are built on that."""
