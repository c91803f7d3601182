"""A program: commands, the memories that they work on, and their timing.

It knows neither the planner nor a file format, so it may come from either.
"""
