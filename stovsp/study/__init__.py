"""Comparing policies, and running study files."""
