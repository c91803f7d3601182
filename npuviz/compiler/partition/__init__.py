"""Rulings to partitions to one network per partition."""

from npuviz.compiler.partition.partitioner import Decision, Partitioning, partition_graph
from npuviz.compiler.partition.pins import Pins
from npuviz.compiler.partition.resolver import resolver_entries

__all__ = ["Decision", "Partitioning", "Pins", "partition_graph", "resolver_entries"]
