"""Notebook widgets. They show what views computes."""
