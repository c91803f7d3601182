"""CPUs and GPUs: hosts of an NPU, and targets in their own right."""
