"""Explore how a neural network runs on an edge NPU."""
