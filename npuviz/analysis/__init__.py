"""Advice, sweeps, comparisons and runs of Vela."""
