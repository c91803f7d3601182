"""Ethos-U command streams."""
