"""Sentences, tables, charts and pages, with a folder for each thing that is reported."""
