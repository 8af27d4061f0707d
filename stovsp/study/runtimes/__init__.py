"""Advice on running times, from history."""
