"""Verdicts to partitions to one network per partition."""
