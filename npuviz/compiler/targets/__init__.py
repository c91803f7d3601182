"""Descriptions of NPUs and CPUs."""
