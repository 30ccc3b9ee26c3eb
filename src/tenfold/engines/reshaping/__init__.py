"""Transformers that bend each column, and so give every resample a table of its own."""
